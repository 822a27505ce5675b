//! Open enumerations: numbers that the specification names, and drivers extend.

/// Defines a newtype with a constant per row, which prints and serialises under its OpenCL name.
macro_rules! constants {
    ($(#[$meta:meta])* pub struct $type:ident($repr:ty), prefix $prefix:literal {
        $($name:ident = $value:expr,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $type(pub $repr);

        impl $type {
            $(
                #[doc = concat!("`", $prefix, stringify!($name), "`")]
                pub const $name: Self = Self($value);
            )*

            /// Every value that has a name, with that name.
            pub const NAMED: &[(Self, &str)] =
                &[$((Self::$name, concat!($prefix, stringify!($name)))),*];

            /// The name in the specification, if it has one.
            pub fn name(self) -> Option<&'static str> {
                Self::NAMED.iter().find(|row| row.0 == self).map(|row| row.1)
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => self.0.fmt(f),
                }
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $type {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let named = Self::NAMED.iter().find(|row| row.1 == text).map(|row| row.0);
                named
                    .or_else(|| text.parse().ok().map(Self))
                    .ok_or_else(|| format!("`{text}` is not a {}", stringify!($type)))
            }
        }
    };
}

pub(crate) use constants;
