//! What only some devices can do: SPIR-V, and buffers past 4 GiB. Name one in `CLADDING_TEST_DEVICE`.

use cladding::info::DeviceInfo;
use cladding::{Code, Context, Program, Result};
use libtest_mimic::Trial;

use crate::support::{On, Outcome, Subject, on_if};

const MIB: usize = 1 << 20;
const LARGE: usize = 4352 * MIB;

pub(crate) fn trials() -> Vec<Trial> {
    let takes_spirv =
        |device: &DeviceInfo| device.il_version.as_ref().is_some_and(|il| il.contains("SPIR-V"));
    let is_roomy = |device: &DeviceInfo| device.max_mem_alloc_bytes >= LARGE as u64;
    let refuses_spirv = move |device: &DeviceInfo| !takes_spirv(device);
    let trials = [
        on_if(&[On::Named], "capable::spirv_runs", takes_spirv, spirv_runs),
        on_if(
            &[On::Pocl],
            "capable::spirv_is_refused_elsewhere",
            refuses_spirv,
            spirv_is_refused_elsewhere,
        ),
        on_if(
            &[On::Named],
            "capable::a_buffer_past_4_gib_round_trips",
            is_roomy,
            a_buffer_past_4_gib_round_trips,
        ),
    ];
    trials.into_iter().flatten().collect()
}

/// Builds `kernel void put(global uint *to, uint value) { *to = value; }` from SPIR-V.
fn put(gpu: &Context) -> Result<Program> {
    let [void, uint, pointer, signature, function, to, value, block, bound] =
        [1, 2, 3, 4, 5, 6, 7, 8, 9];
    let instructions: &[(u32, &[u32])] = &[
        (17, &[4]),                                          // OpCapability Addresses
        (17, &[6]),                                          // OpCapability Kernel
        (14, &[2, 2]),                                       // OpMemoryModel Physical64 OpenCL
        (15, &[6, function, u32::from_le_bytes(*b"put\0")]), // OpEntryPoint Kernel
        (19, &[void]),                                       // OpTypeVoid
        (21, &[uint, 32, 0]),                                // OpTypeInt
        (32, &[pointer, 5, uint]),                           // OpTypePointer CrossWorkgroup
        (33, &[signature, void, pointer, uint]),             // OpTypeFunction
        (54, &[void, function, 0, signature]),               // OpFunction
        (55, &[pointer, to]),                                // OpFunctionParameter
        (55, &[uint, value]),                                // OpFunctionParameter
        (248, &[block]),                                     // OpLabel
        (62, &[to, value]),                                  // OpStore
        (253, &[]),                                          // OpReturn
        (56, &[]),                                           // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, bound, 0];
    for (opcode, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(*operands);
    }
    let module: Vec<_> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    // SAFETY: it is a valid module.
    unsafe { gpu.program_from_il(&module) }.build()
}

fn spirv_runs(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    let (kernel, cell) = (put(&gpu)?.kernel("put")?, gpu.upload(&[0_u32])?);
    // SAFETY: it writes one element.
    unsafe { gpu.queue().launch(&kernel, (), (&cell, 42_u32)) }?;
    assert_eq!(gpu.queue().read(&cell)?, [42]);
    Ok(())
}

fn spirv_is_refused_elsewhere(subject: &Subject) -> Outcome {
    let error = put(&subject.context()?).unwrap_err();
    assert_eq!(error.code(), Code::INVALID_OPERATION, "{error}");
    Ok(())
}

/// No fill is used: some drivers hang on one of this size.
fn a_buffer_past_4_gib_round_trips(subject: &Subject) -> Outcome {
    let gpu = subject.context()?;
    let noise: Vec<_> = (0..MIB).map(|index| (index % 251) as u8).collect();
    // Each mebibyte starts with its number, so an offset that wraps around shows.
    let block = |number: usize| [&number.to_le_bytes(), &noise[size_of::<usize>()..]].concat();
    let mut host = Vec::with_capacity(LARGE);
    (0..LARGE / MIB).for_each(|number| host.extend_from_slice(&block(number)));

    let (queue, buffer) = (gpu.queue(), gpu.buffer::<u8>(LARGE)?);
    queue.write(&buffer, &host)?;
    drop(host);
    let (rewritten, mark) = (4100, 1_000_000);
    queue.write(buffer.range(rewritten * MIB..(rewritten + 1) * MIB), &block(mark))?;
    assert!(queue.read(buffer.range(LARGE - MIB..))? == block(LARGE / MIB - 1));
    let whole = queue.read(&buffer)?;
    assert_eq!(whole.len(), LARGE);
    for (number, read) in whole.chunks(MIB).enumerate() {
        assert!(
            read == block(if number == rewritten { mark } else { number }),
            "mebibyte {number}"
        );
    }
    Ok(())
}
