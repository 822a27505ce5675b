//! Calls that validation would refuse, and that would corrupt memory if they reached a driver.

use cladding::Code;
use cladding::backend::{
    Area, Arg, Command, Contents, HostMemory, ImageFormat, ImageInfo, ImageKind, Input, Loan,
    MapAccess, MapRequest, MemoryFlags, NdRange, NewMemory, Pitch, Region, Shape, Site, Source,
    Target,
};
use libtest_mimic::Trial;

use super::{Rig, read, refused};
use crate::support::{Outcome, REAL, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    cases![REAL =>
        short_host_memory_is_refused,
        flags_cannot_make_the_driver_keep_a_slice,
        an_image_is_checked_by_its_true_size,
        pixels_may_lie_at_any_address,
        a_malformed_launch_is_refused,
        what_would_alias_a_mapping_is_refused,
        stale_foreign_and_closed_are_errors,
        odd_text_does_not_crash_a_build,
    ]
}

fn short_host_memory_is_refused(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let memory = rig.buffer(64, 1)?;
    let span = Region::span(memory, 0, 64);
    let short = "the host memory has 63 bytes";
    refused(rig.run(read(span, Target::Slice(&mut [0; 63]))), Code::INVALID_VALUE, short);
    let loan = Loan::new(Box::new(vec![0; 63]));
    let write = Command::Write { from: Source::Owned(loan.clone()), to: span, pitch: Pitch::TIGHT };
    refused(rig.run(write), Code::INVALID_VALUE, short);
    assert_eq!(loan.take()?.bytes().len(), 63);
    let area = Area::Rect { origin: [0; 3], size: [8, 2, 1], pitch: Pitch::TIGHT };
    let wide = Command::Read {
        from: Region { memory, area },
        to: Target::Slice(&mut [0; 63]),
        pitch: Pitch { row: 56, slice: 0 },
    };
    refused(rig.run(wide), Code::INVALID_VALUE, short);
    let new =
        NewMemory { contents: Contents::Copy(&[0; 63], Pitch::TIGHT), ..NewMemory::buffer(64) };
    refused(rig.backend.create_memory(new), Code::INVALID_VALUE, short);
    let wrapping = Region::span(memory, usize::MAX, 2);
    refused(rig.run(read(wrapping, Target::Slice(&mut [0; 2]))), Code::INVALID_VALUE, "overflows");
    Ok(())
}

fn flags_cannot_make_the_driver_keep_a_slice(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let mut host = vec![5; 256];
    let mut new =
        NewMemory { contents: Contents::Copy(&host, Pitch::TIGHT), ..NewMemory::buffer(256) };
    new.info.flags = MemoryFlags::from_bits_retain(opencl3::memory::CL_MEM_USE_HOST_PTR);
    let buffer = rig.backend.create_memory(new)?;
    host.fill(6);
    assert_eq!(rig.read(buffer, 256)?, [5; 256]);
    Ok(())
}

fn an_image_is_checked_by_its_true_size(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let create = |size, contents| {
        let mut new = NewMemory { contents, ..NewMemory::buffer(0) };
        new.info.shape = Shape::Image(ImageInfo {
            kind: ImageKind::IMAGE2D,
            format: ImageFormat::RGBA8,
            size,
            buffer: None,
        });
        rig.backend.create_memory(new)
    };
    refused(create([1, 2, 9], Contents::Undefined), Code::INVALID_IMAGE_DESCRIPTOR, "[1, 2, 9]");
    // The last row has no padding after it.
    let padded = [1, 1, 1, 1, 0, 0, 0, 0, 2, 2, 2, 2];
    let memory = create([1, 2, 1], Contents::Copy(&padded, Pitch { row: 8, slice: 0 }))?;
    let all = Region { memory, area: Area::Pixels { origin: [0; 3], size: [1, 2, 1] } };
    refused(
        rig.run(Command::Fill { to: all, pattern: &[0; 4] }),
        Code::INVALID_VALUE,
        "a colour has 16 bytes",
    );
    refused(rig.read(memory, 8), Code::INVALID_MEM_OBJECT, "an image, not a buffer");
    let mut pixels = [0; 8];
    refused(
        rig.run(read(all, Target::Slice(&mut pixels[..7]))),
        Code::INVALID_VALUE,
        "8 are needed",
    );
    rig.run(read(all, Target::Slice(&mut pixels)))?;
    assert_eq!(pixels, [1, 1, 1, 1, 2, 2, 2, 2]);
    Ok(())
}

/// Two pixels of four floats, one byte past an address that would suit them.
#[repr(align(16))]
struct Askew([u8; 33]);

impl HostMemory for Askew {
    fn bytes(&self) -> &[u8] {
        &self.0[1..]
    }

    fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        Some(&mut self.0[1..])
    }
}

fn pixels_may_lie_at_any_address(subject: &Subject) -> Outcome {
    let (rig, first) = (Rig::new(subject)?, Askew([1; 33]));
    let (kind, format, size) = (ImageKind::IMAGE2D, ImageFormat::RGBA32F, [2, 1, 1]);
    let mut new = NewMemory::buffer(0);
    new.contents = Contents::Copy(first.bytes(), Pitch::TIGHT);
    new.info.shape = Shape::Image(ImageInfo { kind, format, size, buffer: None });
    let all = Region { memory: rig.backend.create_memory(new)?, area: Area::whole(&new.info) };
    let holds = |value| -> Outcome {
        let (mut slice, loan) = (Askew([0; 33]), Loan::new(Box::new(Askew([0; 33]))));
        rig.run(read(all, Target::Owned(loan.clone())))?;
        rig.run(read(all, Target::Slice(&mut slice.0[1..])))?;
        assert_eq!([slice.bytes(), loan.take()?.bytes()], [[value; 32]; 2]);
        Ok(())
    };
    let write = |from| rig.run(Command::Write { from, to: all, pitch: Pitch::TIGHT });
    holds(1)?;
    write(Source::Slice(&Askew([2; 33]).0[1..]))?;
    holds(2)?;
    write(Source::Owned(Loan::new(Box::new(Askew([3; 33])))))?;
    holds(3)
}

fn a_malformed_launch_is_refused(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (kernel, buffer) = (rig.set_kernel()?, rig.buffer(4, 0)?);
    let (args, range) = ([Arg::Memory(buffer), Arg::Bytes(&[1])], NdRange::from([4, 1]));
    refused(rig.launch(kernel, range.local(4), &args), Code::INVALID_WORK_GROUP_SIZE, "[4]");
    refused(
        rig.launch(kernel, range.local([4, 0]), &args),
        Code::INVALID_WORK_GROUP_SIZE,
        "[4, 0]",
    );
    refused(rig.launch(kernel, range.offset(0), &args), Code::INVALID_GLOBAL_OFFSET, "[0]");
    refused(rig.launch(kernel, range, &args[..1]), Code::INVALID_KERNEL_ARGS, "takes 2 arguments");
    assert_eq!(rig.read(buffer, 4)?, [0; 4]);
    Ok(())
}

fn what_would_alias_a_mapping_is_refused(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let (kernel, parent) = (rig.set_kernel()?, rig.buffer(64, 3)?);
    let mut new = NewMemory::buffer(0);
    new.info.shape = Shape::SubBuffer { parent, offset: 0, bytes: 32 };
    let part = rig.backend.create_memory(new)?;
    let map = |memory, access| {
        let request = MapRequest { region: Region::span(memory, 0, 16), access, blocking: true };
        let mut mapping = None;
        rig.run(Command::Map { request, mapping: &mut mapping }).map(|()| mapping)
    };
    let fill = || rig.run(Command::Fill { to: Region::span(part, 8, 16), pattern: &[4] });
    let mapping = map(parent, MapAccess::Read)?;
    let mapped = "bytes 0..16 are mapped";
    refused(fill(), Code::INVALID_OPERATION, mapped);
    refused(map(part, MapAccess::Write), Code::INVALID_OPERATION, mapped);
    refused(
        rig.launch(kernel, 4, &[Arg::Memory(part), Arg::Bytes(&[4])]),
        Code::INVALID_OPERATION,
        mapped,
    );
    assert_eq!(rig.read(part, 32)?, [3; 32]);
    drop(mapping);
    Ok(fill()?)
}

fn stale_foreign_and_closed_are_errors(subject: &Subject) -> Outcome {
    let (rig, other) = (Rig::new(subject)?, Rig::new(subject)?);
    let (buffer, foreign) = (rig.buffer(4, 0)?, other.buffer(4, 0)?);
    refused(rig.read(foreign, 4), Code::INVALID_CONTEXT, "another context");
    let request =
        MapRequest { region: Region::span(foreign, 0, 4), access: MapAccess::Read, blocking: true };
    let mut mapping = None;
    other.run(Command::Map { request, mapping: &mut mapping })?;
    refused(rig.run(Command::Unmap(&mut mapping)), Code::INVALID_CONTEXT, "another context");
    other.run(Command::Unmap(&mut mapping))?;
    assert!(mapping.is_none());
    rig.backend.release(buffer.into(), Site::here())?;
    refused(rig.backend.release(buffer.into(), Site::here()), Code::INVALID_MEM_OBJECT, "released");
    rig.backend.close()?;
    refused(rig.buffer(4, 0), Code::INVALID_CONTEXT, "closed");
    refused(subject.device.driver().open(&[subject.device.id(); 2]), Code::INVALID_DEVICE, "twice");
    Ok(())
}

fn odd_text_does_not_crash_a_build(subject: &Subject) -> Outcome {
    let rig = Rig::new(subject)?;
    let empty = rig.build(Input::Source("".into()), "")?;
    assert!(rig.backend.program_info(empty)?.kernel_names.is_empty());
    refused(
        rig.backend.create_kernel(empty, "a\0b", Site::here()),
        Code::INVALID_KERNEL_NAME,
        "no kernel",
    );
    refused(rig.build(Input::Source("".into()), "-DA=\0"), Code::INVALID_BUILD_OPTIONS, "NUL");
    refused(rig.build(Input::Binaries(Vec::new()), ""), Code::INVALID_VALUE, "0 binaries");
    refused(
        rig.build(Input::Link(vec![empty]), ""),
        Code::INVALID_OPERATION,
        "an executable already",
    );
    Ok(())
}
