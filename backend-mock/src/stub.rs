//! Stubs: typed Rust closures that run in place of kernels.

use std::sync::Arc;

use bytemuck::Pod;
use cladding_core::backend::NdRange;
use cladding_opencl_c::run::{Argument, Footprint, Image, Permission, View};

/// A stub without its types. It gives a footprint per argument, or says why they do not suit it.
pub(crate) type Body =
    Arc<dyn Fn(&NdRange, &[Argument<'_>]) -> Result<Vec<Footprint>, String> + Send + Sync>;

/// A closure that does the work of a whole launch.
///
/// It takes the range, and then up to twelve arguments: `&[T]` for a buffer or an image that it
/// reads, `&mut [T]` for one that it writes, `T` for a value, and `()` for local memory or a
/// sampler. It counts as using the whole of each. The kernel's signature comes from the source.
/// Nothing else in its context runs meanwhile, so a call that waits for that context fails.
///
/// ```
/// use cladding_core::backend::NdRange;
/// use cladding_mock::Mock;
///
/// let saxpy = |_: &NdRange, y: &mut [f32], x: &[f32], a: f32| {
///     y.iter_mut().zip(x).for_each(|(y, x)| *y += a * x);
/// };
/// let mock = Mock::builder().stub("saxpy", saxpy).build();
/// ```
pub trait Stub<Args>: Send + Sync + 'static {
    #[doc(hidden)]
    fn into_body(self) -> Body;
}

/// A type of a stub's parameter. `Marker` only keeps the implementations apart.
#[doc(hidden)]
pub trait Parameter<Marker> {
    type Held;
    type Lent<'a>;

    fn fetch(argument: &Argument<'_>) -> Result<Self::Held, String>;

    fn lend(held: &mut Self::Held) -> Self::Lent<'_>;

    fn settle(_: Self::Held, _: &Argument<'_>) -> Footprint {
        Footprint::default()
    }
}

fn view<'a>(argument: &'a Argument<'a>) -> Option<&'a View<'a>> {
    match argument {
        Argument::Buffer(view) | Argument::Image(Image { view, .. }) => Some(view),
        _ => None,
    }
}

fn elements<T: Pod>(argument: &Argument<'_>, forbidden: Permission) -> Result<Vec<T>, String> {
    let Some(view) = view(argument) else {
        let is_null = matches!(argument, Argument::Null);
        return is_null.then(Vec::new).ok_or("is not a buffer".into());
    };
    let (bytes, size) = (view.range.len(), size_of::<T>());
    if bytes.checked_rem(size) != Some(0) {
        return Err(format!("has {bytes} bytes, not elements of {size}"));
    }
    if view.permission == forbidden {
        return Err("was made with flags that forbid this use".into());
    }
    let mut elements = vec![T::zeroed(); bytes / size];
    (view.memory).read(view.range.start, bytemuck::cast_slice_mut(&mut elements));
    Ok(elements)
}

impl<T: Pod> Parameter<()> for T {
    type Held = T;
    type Lent<'a> = T;

    fn fetch(argument: &Argument<'_>) -> Result<T, String> {
        let bytes = match argument {
            Argument::Bytes(bytes) => *bytes,
            _ => &[],
        };
        let value = bytemuck::try_pod_read_unaligned(bytes);
        value.map_err(|_| format!("is not a value of {} bytes", size_of::<T>()))
    }

    fn lend(held: &mut T) -> T {
        *held
    }
}

impl<T: Pod> Parameter<[(); 1]> for &[T] {
    type Held = Vec<T>;
    type Lent<'a> = &'a [T];

    fn fetch(argument: &Argument<'_>) -> Result<Vec<T>, String> {
        elements(argument, Permission::WriteOnly)
    }

    fn lend(held: &mut Vec<T>) -> &[T] {
        held
    }

    fn settle(_: Vec<T>, argument: &Argument<'_>) -> Footprint {
        Footprint {
            read: Vec::from_iter(view(argument).map(|view| view.range.clone())),
            written: Vec::new(),
        }
    }
}

impl<T: Pod> Parameter<[(); 2]> for &mut [T] {
    type Held = Vec<T>;
    type Lent<'a> = &'a mut [T];

    fn fetch(argument: &Argument<'_>) -> Result<Vec<T>, String> {
        elements(argument, Permission::ReadOnly)
    }

    fn lend(held: &mut Vec<T>) -> &mut [T] {
        held
    }

    fn settle(held: Vec<T>, argument: &Argument<'_>) -> Footprint {
        let mut footprint = Footprint::default();
        if let Some(view) = view(argument) {
            (view.memory).write(view.range.start, bytemuck::cast_slice(&held));
            footprint.written.push(view.range.clone());
        }
        footprint
    }
}

/// Implements [`Stub`] for closures with the parameters in brackets, then with one more each time.
macro_rules! stubs {
    ([$(($type:ident $marker:ident $held:ident $index:literal))*] $($next:tt $($rest:tt)*)?) => {
        impl<Closure, $($type, $marker),*> Stub<($(($type, $marker),)*)> for Closure
        where
            // The first bound lets the compiler infer the types, and the second lets us lend them.
            Closure: Fn(&NdRange, $($type),*) + Fn(&NdRange, $($type::Lent<'_>),*),
            Closure: Send + Sync + 'static,
            $($type: Parameter<$marker>,)*
        {
            fn into_body(self) -> Body {
                fn call<$($type),*>(stub: impl Fn(&NdRange, $($type),*), range: &NdRange, ($($held,)*): ($($type,)*)) {
                    stub(range, $($held),*);
                }
                Arc::new(move |range, arguments| {
                    let expected = <[usize]>::len(&[$($index),*]);
                    if arguments.len() != expected {
                        return Err(format!("it takes {expected} arguments, not {}", arguments.len()));
                    }
                    $(let mut $held = $type::fetch(&arguments[$index])
                        .map_err(|reason| format!("argument {} {reason}", $index))?;)*
                    call(&self, range, ($($type::lend(&mut $held),)*));
                    Ok(vec![$($type::settle($held, &arguments[$index])),*])
                })
            }
        }
        stubs!(@more [$(($type $marker $held $index))*] $($next $($rest)*)?);
    };
    (@more [$($done:tt)*]) => {};
    (@more [$($done:tt)*] $next:tt $($rest:tt)*) => { stubs!([$($done)* $next] $($rest)*); };
}

stubs! {
    [] (A MA a 0) (B MB b 1) (C MC c 2) (D MD d 3) (E ME e 4) (F MF f 5)
    (G MG g 6) (H MH h 7) (I MI i 8) (J MJ j 9) (K MK k 10) (L ML l 11)
}
