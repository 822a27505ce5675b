//! The kernels behind arrays, and the per-context caches of them and of layouts.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use parking_lot::Mutex;

use super::layout::{Layout, common_shape};
use super::number::sealed::Class;
use super::number::{Number, c_name};
use super::{ARRAY_INDEXING, Array, expression};
use crate::api::builder::is_identifier;
use crate::backend::{MemoryFlags, NdRange};
use crate::{Buffer, Context, Kernel, KernelArg, Result, ensure, error};

/// Two pointers each, within the 1024 bytes of parameters that every device allows.
const MAX_OPERANDS: usize = 32;

#[derive(Default)]
pub(in crate::api) struct ArrayCaches {
    kernels: Cache<String, Kernel>,
    /// The layouts that our kernels index by.
    trusted: Cache<Layout, Buffer<u64>>,
    /// Those that users were given, and so could have written to.
    pub(super) shown: Cache<Layout, Buffer<u64>>,
}

/// Keeps what was used in the current generation or the one before it.
pub(super) struct Cache<K, V>(Mutex<[HashMap<K, V>; 2]>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    const GENERATION: usize = 256;

    /// Values are made and dropped with the lock released, since both call the driver.
    fn get_or_make(&self, key: &K, make: impl FnOnce() -> Result<V>) -> Result<V> {
        let mut generations = self.0.lock();
        if let Some(value) = generations[0].get(key) {
            return Ok(value.clone());
        }
        let aged = generations[1].remove(key);
        drop(generations);
        let value = aged.map_or_else(make, Ok)?;
        let mut generations = self.0.lock();
        let evicted = (generations[0].len() >= Self::GENERATION).then(|| {
            generations.swap(0, 1);
            std::mem::take(&mut generations[0])
        });
        let replaced = generations[0].insert(key.clone(), value.clone());
        drop((generations, evicted, replaced));
        Ok(value)
    }
}

impl Cache<Layout, Buffer<u64>> {
    pub(super) fn buffer(&self, context: &Context, layout: &Layout) -> Result<Buffer<u64>> {
        self.get_or_make(layout, || context.upload_with(&layout.words(), MemoryFlags::READ_ONLY))
    }
}

impl Context {
    fn trusted_layout(&self, layout: &Layout) -> Result<Buffer<u64>> {
        self.arrays.trusted.buffer(self, &layout.merged())
    }

    fn array_kernel(&self, source: &String) -> Result<Kernel> {
        let build = || self.program(ARRAY_INDEXING).source(source).build()?.only_kernel();
        self.arrays.kernels.get_or_make(source, build)
    }
}

/// At least `len` work-items, in a number that any driver can split into good groups.
fn work_items(len: usize) -> NdRange {
    len.checked_next_multiple_of(64).unwrap_or(len).into()
}

impl<T: Number> Array<T> {
    /// Evaluates an arithmetic expression for each element, in one kernel, into a new array.
    ///
    /// The expression has the operands' names, numbers, `+ - * / %`, brackets, `abs`, `min` and
    /// `max`; and for floats `pow`, `sqrt`, `exp`, `log`, `sin`, `cos`, `tan`, `tanh`, `floor` and
    /// `ceil`. Anything else is refused. Integers wrap, and dividing one by zero gives zero.
    /// Shapes broadcast as in NumPy. The limits are 32 operands, 16 KiB and 64 levels of nesting.
    ///
    /// Each distinct expression is compiled once, so pass a number that varies as a
    /// [constant array](Context::constant_array).
    #[track_caller]
    pub fn eval(expression: &str, operands: &[(&str, &Self)]) -> Result<Self> {
        let source = eval_source(expression, operands).map_err(|error| error.during("eval"))?;
        let Self { context, queue, .. } = operands[0].1;
        let shape = common_shape(operands.iter().map(|operand| operand.1.shape()));
        let mut layouts = Vec::new();
        for (_, array) in operands {
            let layout = array.layout.broadcast(&shape).map_err(|error| error.during("eval"))?;
            layouts.push(context.trusted_layout(&layout)?);
        }
        let result = Self::undefined(context, queue, &shape)?;
        if result.is_empty() {
            return Ok(result);
        }
        let len = result.len() as u64;
        let mut args: Vec<&dyn KernelArg> = vec![&len, &result.buffer];
        for ((_, array), layout) in operands.iter().zip(&layouts) {
            args.extend([&array.buffer as &dyn KernelArg, layout]);
        }
        // SAFETY: each work-item below `len` writes its own element of a new buffer and reads through
        // layouts that lie within their buffers. The arithmetic is defined for every value. The layers
        // are trusted to keep the meaning of the source and the contents of the layouts.
        unsafe { queue.launch(&context.array_kernel(&source)?, work_items(result.len()), &*args) }?;
        Ok(result)
    }

    /// Copies elements of `from`, starting at `start`, to a range of this array. Both count in
    /// row-major order and are within bounds. This array is no constant, and has another buffer.
    #[track_caller]
    pub(super) fn copy_elements(
        &self,
        range: Range<usize>,
        from: &Self,
        start: usize,
    ) -> Result<()> {
        // As bits, so that doubles can be moved on devices that cannot compute with them.
        let bits = c_name::<T::Bits>();
        let source = format!(
            "kernel void array_copy(ulong len, global {bits} *to, global const ulong *to_layout,
                 ulong to_start, global const {bits} *from, global const ulong *from_layout, ulong from_start) {{
    ulong i = get_global_id(0);
    if (i < len)
        to[array_position(to_layout, to_start + i)] = from[array_position(from_layout, from_start + i)];
}}
"
        );
        let side = |array: &Self, start: usize| -> Result<_> {
            let layout = self.context.trusted_layout(&array.layout)?;
            Ok((array.buffer.cast::<T::Bits>()?, layout, start as u64))
        };
        let (to, from) = (side(self, range.start)?, side(from, start)?);
        let args = (range.len() as u64, to.0, to.1, to.2, from.0, from.1, from.2);
        // SAFETY: the indices are in bounds, the written elements distinct, and none of them is read.
        unsafe {
            self.queue.launch(&self.context.array_kernel(&source)?, work_items(range.len()), args)
        }
    }
}

fn eval_source<T: Number>(text: &str, operands: &[(&str, &Array<T>)]) -> Result<String> {
    let names: Vec<_> = operands.iter().map(|operand| operand.0).collect();
    let count = names.len();
    ensure!(
        (1..=MAX_OPERANDS).contains(&count),
        INVALID_VALUE,
        "{count} operands are not 1 to {MAX_OPERANDS}"
    );
    for (index, name) in names.iter().enumerate() {
        ensure!(is_identifier(name), INVALID_VALUE, "{name:?} is no name for an operand");
        ensure!(!names[..index].contains(name), INVALID_VALUE, "two operands are named {name:?}");
    }
    let (statements, result) = expression::translate::<T>(text, &names)?;

    let mut source = String::new();
    if c_name::<T>() == "double" {
        if let Some(device) =
            operands[0].1.context.devices().iter().find(|it| !it.info().has_fp64())
        {
            return Err(error!(INVALID_OPERATION, "{} has no double precision", device.name())
                .with_cure("store the arrays with `array_as_f32`"));
        }
        source += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    }
    source += &arithmetic::<T>();
    source += "kernel void array_eval(ulong len, global T *out";
    source.extend(
        (0..count).map(|n| format!(", global const T *in{n}, global const ulong *layout{n}")),
    );
    source += ") {\n    ulong i = get_global_id(0);\n    if (i >= len) return;\n";
    source
        .extend((0..count).map(|n| format!("    T x{n} = in{n}[array_position(layout{n}, i)];\n")));
    Ok(format!("{source}{statements}    out[i] = {result};\n}}\n"))
}

/// Defines `T`, and the operators on it so that no value makes them undefined.
fn arithmetic<T: Number>() -> String {
    let (name, bits) = (c_name::<T>(), c_name::<T::Bits>());
    let wide = if size_of::<T>() == 8 { "ulong" } else { "uint" };
    let operators = match T::CLASS {
        Class::Float => "#pragma OPENCL FP_CONTRACT OFF
#define APPLY(a, op, b) (a op b)
#define NEG(a) (-a)
#define DIV(a, b) (a / b)"
            .into(),
        class => format!(
            "#define APPLY(a, op, b) as_{name}(({bits})(({wide})a op ({wide})b))
#define NEG(a) SUB(0, a)
#define ABS(a) as_{name}(abs(a))
#define IS_MINUS_ONE(b) ({} && b == (T)-1)
#define DIVISOR(b) (b == 0 || IS_MINUS_ONE(b) ? (T)1 : b)
#define DIV(a, b) (b == 0 ? (T)0 : IS_MINUS_ONE(b) ? NEG(a) : (T)(a / DIVISOR(b)))
#define REM(a, b) (T)(a % DIVISOR(b))",
            u8::from(class == Class::Signed)
        ),
    };
    format!(
        "#define T {name}
{operators}
#define ADD(a, b) APPLY(a, +, b)
#define SUB(a, b) APPLY(a, -, b)
#define MUL(a, b) APPLY(a, *, b)
"
    )
}
