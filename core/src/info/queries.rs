//! Turns a table of queries into a struct that can be read from a driver, listed and served.

/// One query and its answer, for listing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The query's name in the specification.
    pub name: &'static str,
    /// Its number.
    pub code: u32,
    /// The answer as text, or `None` if the driver has none.
    pub value: Option<String>,
}

/// The `always` rows are those of OpenCL 1.0. A `since` row is an `Option`, and is not asked of a
/// driver whose `version` is older.
macro_rules! queries {
    (
        $(#[$meta:meta])*
        pub struct $info:ident { $($(#[$doc:meta])* pub $extra:ident: $extra_type:ty,)* }
        always { $($code:literal $name:ident $field:ident: $type:ty,)* }
        $(since $major:literal, $minor:literal {
            $($later_code:literal $later_name:ident $later:ident: $later_type:ty,)*
        })*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $info {
            $($(#[$doc])* pub $extra: $extra_type,)*
            $(#[doc = concat!("`", stringify!($name), "`")] pub $field: $type,)*
            $($(
                #[doc = concat!("`", stringify!($later_name), "`, since OpenCL ", $major, ".", $minor)]
                pub $later: Option<$later_type>,
            )*)*
        }

        impl $info {
            /// Asks a driver every query that its version has. `ask` returns the bytes of the
            /// answer to a query's number. What it cannot answer is left `None`, zero or empty.
            pub fn from_queries(
                $($extra: $extra_type,)*
                mut ask: impl FnMut(u32) -> Option<Vec<u8>>,
            ) -> Self {
                use $crate::info::answer::Answer;
                let mut info = Self {
                    $($extra,)*
                    $($field: ask($code).and_then(|bytes| Answer::decode(&bytes)).unwrap_or_default(),)*
                    ..Self::default()
                };
                $(if info.opencl_version() >= $crate::info::Version::new($major, $minor) {
                    $(info.$later = ask($later_code).and_then(|bytes| Answer::decode(&bytes));)*
                })*
                info
            }

            /// The bytes with which a driver answers the query of this number.
            pub fn answer(&self, code: u32) -> Option<Vec<u8>> {
                use $crate::info::answer::Answer;
                match code {
                    $($code => Some(self.$field.encode()),)*
                    $($($later_code => self.$later.as_ref().map(Answer::encode),)*)*
                    _ => None,
                }
            }

            /// Every query, with its answer as text.
            pub fn entries(&self) -> Vec<$crate::info::Entry> {
                use $crate::info::answer::Answer;
                let entry = |name, code, value| $crate::info::Entry { name, code, value };
                vec![
                    $(entry(stringify!($name), $code, Some(self.$field.show())),)*
                    $($(entry(stringify!($later_name), $later_code, self.$later.as_ref().map(Answer::show)),)*)*
                ]
            }

            /// The OpenCL version in [`version`](Self::version), or 1.0 if it holds none.
            pub fn opencl_version(&self) -> $crate::info::Version {
                $crate::info::Version::find(&self.version).unwrap_or($crate::info::Version::new(1, 0))
            }

            /// Whether [`extensions`](Self::extensions) lists exactly this name.
            pub fn has_extension(&self, name: &str) -> bool {
                self.extensions.split_whitespace().any(|extension| extension == name)
            }
        }
    };
}

pub(super) use queries;
