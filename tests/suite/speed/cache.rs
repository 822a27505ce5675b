//! A cached program is the program that was built, and a bad cache costs only a rebuild.

use std::fs;
use std::path::{Path, PathBuf};

use cladding::backend::{Backend, Build, Input, Layer, ProgramId};
use cladding::layers::ProgramCache;
use cladding::mock::Mock;
use cladding::{Device, Program, Result, error};
use libtest_mimic::Trial;
use tempfile::{TempDir, tempdir};

use super::{
    BUMP, MOCK, PLACES, Seen, beneath, bump, checked_cases, device_of, open, survives_each_failure,
};
use crate::support::{Outcome, Subject, cases};

pub(super) fn trials() -> Vec<Trial> {
    let anywhere = checked_cases![PLACES => a_loaded_program_runs_and_keeps_its_signatures_and_log];
    let on_the_mock = checked_cases![MOCK =>
        a_damaged_entry_is_rebuilt_and_replaced,
        a_folder_that_cannot_be_written_leaves_the_cache_in_memory,
        a_binary_that_the_driver_refuses_is_rebuilt,
        second_sight_stores_the_second_build,
        the_folder_stays_within_its_bound_and_keeps_strangers_files,
        entries_are_private_to_the_user,
        builders_that_race_leave_a_good_entry,
        releases_no_kernel_while_a_command_waits_on_a_user_event,
        a_failed_build_is_not_kept,
    ];
    let others = cases![MOCK => survives_the_failure_of_any_call, start_up_takes_the_folder_from_its_variable];
    anywhere.into_iter().chain(on_the_mock).chain(others).collect()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The same files under another name, of which this process remembers nothing.
fn as_a_new_process(folder: &TempDir) -> TempDir {
    let new = tempdir().unwrap();
    fs::rename(folder.path().join("programs"), new.path().join("programs")).unwrap();
    new
}

fn cache_in(folder: &TempDir) -> ProgramCache {
    ProgramCache::in_folder(folder.path())
}

/// Builds a source with `bump` in a new context and runs it. Says whether it was compiled.
fn build(device: &Device, cache: &ProgramCache, source: &str) -> Result<(Program, bool)> {
    let (context, spy) = open(device, [cache.clone().into()])?;
    let (program, buffer) = (context.build(source)?, context.upload(&[40_u32])?);
    bump(context.queue(), &program.kernel("bump")?, &buffer, 2)?;
    assert_eq!(context.queue().read(&buffer)?, [42]);
    Ok((program, spy.take(Seen::SourceBuild) == 1))
}

fn compiles(device: &Device, cache: &ProgramCache) -> Result<bool> {
    Ok(build(device, cache, BUMP)?.1)
}

fn a_loaded_program_runs_and_keeps_its_signatures_and_log(device: &Device) -> Outcome {
    let (folder, source) = (tempdir()?, format!("#warning mind the gap\n{BUMP}"));
    let (built, was_compiled) = build(device, &cache_in(&folder), &source)?;
    assert!(was_compiled);
    let (loaded, was_compiled) = build(device, &cache_in(&as_a_new_process(&folder)), &source)?;
    assert!(!was_compiled);
    assert_eq!((loaded.logs(), loaded.options()), (built.logs(), built.options()));
    let kernel = loaded.kernel("bump")?;
    assert_eq!(kernel.info(), built.kernel("bump")?.info());
    assert_eq!(kernel.info().describe(1), "argument 1 (`uint amount`)");
    Ok(())
}

fn a_damaged_entry_is_rebuilt_and_replaced(device: &Device) -> Outcome {
    let damages: [fn(&mut Vec<u8>); 5] = [
        Vec::clear,
        |bytes| bytes.truncate(32),
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes.push(0),
    ];
    let mut folder = tempdir()?;
    compiles(device, &cache_in(&folder))?;
    for damage in damages {
        folder = as_a_new_process(&folder);
        let [entry] = &files(folder.path())[..] else { panic!("one entry is due") };
        let mut bytes = fs::read(entry)?;
        damage(&mut bytes);
        fs::write(entry, bytes)?;
        assert!(compiles(device, &cache_in(&folder))?);
        folder = as_a_new_process(&folder);
        assert!(!compiles(device, &cache_in(&folder))?);
    }
    Ok(())
}

fn a_folder_that_cannot_be_written_leaves_the_cache_in_memory(device: &Device) -> Outcome {
    let obstacle = tempfile::NamedTempFile::new()?;
    let cache = ProgramCache::in_folder(obstacle.path());
    assert_eq!([compiles(device, &cache)?, compiles(device, &cache)?], [true, false]);
    Ok(())
}

fn a_binary_that_the_driver_refuses_is_rebuilt(device: &Device) -> Outcome {
    #[derive(Clone)]
    struct RefuseBinaries;

    impl Layer for RefuseBinaries {
        fn build(&self, next: &dyn Backend, build: Build) -> Result<ProgramId> {
            match build.input {
                Input::Binaries(_) => Err(error!(INVALID_BINARY, "it is of another version")),
                _ => next.build(build),
            }
        }
    }

    let folder = tempdir()?;
    compiles(device, &cache_in(&folder))?;
    let (context, spy) =
        open(device, [cache_in(&folder).into(), beneath("refuse", &RefuseBinaries)])?;
    context.build(BUMP)?.kernel("bump")?;
    assert_eq!(spy.take(Seen::SourceBuild), 1);
    Ok(())
}

fn second_sight_stores_the_second_build(device: &Device) -> Outcome {
    let mut folder = tempdir()?;
    for expected in [true, true, false] {
        assert_eq!(compiles(device, &cache_in(&folder).on_second_sight())?, expected);
        folder = as_a_new_process(&folder);
    }
    Ok(())
}

fn the_folder_stays_within_its_bound_and_keeps_strangers_files(device: &Device) -> Outcome {
    let (folder, bound) = (tempdir()?, 16 * 20_000);
    let cache = cache_in(&folder).max_bytes(bound);
    compiles(device, &cache)?;
    let stranger = files(folder.path())[0].with_file_name("notes.txt");
    fs::write(&stranger, "keep me")?;
    let (context, _) = open(device, [cache.into()])?;
    for salt in 0..60 {
        // The mock's binaries hold the source. The last is too large to keep.
        context.build(format!(
            "// {salt} {}\n{BUMP}",
            "x".repeat(if salt < 59 { 9000 } else { 400_000 })
        ))?;
    }
    let total: u64 = files(folder.path()).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((9000..=bound).contains(&total), "{total}");
    assert!(stranger.exists());
    Ok(())
}

fn entries_are_private_to_the_user(device: &Device) -> Outcome {
    let folder = tempdir()?;
    compiles(device, &cache_in(&folder))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let entry = files(folder.path()).remove(0);
        for path in entry.ancestors().take(3) {
            assert_eq!(path.metadata()?.permissions().mode() & 0o077, 0, "{path:?}");
        }
        fs::set_permissions(entry, PermissionsExt::from_mode(0o666))?;
    }
    let rebuilt = compiles(device, &cache_in(&as_a_new_process(&folder)))?;
    assert_eq!(rebuilt, cfg!(unix), "an entry that others could write is not loaded");
    Ok(())
}

fn builders_that_race_leave_a_good_entry(device: &Device) -> Outcome {
    let folder = tempdir()?;
    std::thread::scope(|scope| {
        // Each reaches the folder by another name, and so shares nothing else.
        for depth in 0..6 {
            let name = (0..depth).fold(folder.path().to_owned(), |path, _| {
                path.join("..").join(folder.path().file_name().unwrap())
            });
            scope.spawn(move || compiles(device, &ProgramCache::in_folder(name)).unwrap());
        }
    });
    assert_eq!(files(folder.path()).len(), 1);
    assert!(!compiles(device, &cache_in(&as_a_new_process(&folder)))?);
    Ok(())
}

fn releases_no_kernel_while_a_command_waits_on_a_user_event(device: &Device) -> Outcome {
    let folder = tempdir()?;
    let (context, _) = open(device, [cache_in(&folder).into()])?;
    let gate = context.user_event()?;
    context.queue().after([gate.event()]).barrier()?;
    context.build(BUMP)?;
    gate.complete()?;
    Ok(context.queue().finish()?)
}

fn a_failed_build_is_not_kept(device: &Device) -> Outcome {
    let folder = tempdir()?;
    let error = build(device, &cache_in(&folder), "kernel void bump(").unwrap_err();
    assert!(!error.logs()[0].text.is_empty());
    assert!(files(folder.path()).is_empty());
    Ok(())
}

fn survives_the_failure_of_any_call(_: &Subject) -> Outcome {
    let root = tempdir()?;
    let fresh =
        || vec![ProgramCache::in_folder(tempfile::tempdir_in(&root).unwrap().keep()).into()];
    survives_each_failure(fresh, |context| {
        for _ in 0..2 {
            assert!(context.build(BUMP)?.kernel("bump")?.params().iter().all(Option::is_some));
        }
        Ok(())
    })
}

fn start_up_takes_the_folder_from_its_variable(_: &Subject) -> Outcome {
    let (folder, mock) = (
        tempdir()?,
        Mock::builder().amend_devices(|device| device.platform.name = "NVIDIA CUDA".into()).build(),
    );
    let variables = [("CLADDING_CACHE_DIR", folder.path().to_str().unwrap())];
    cladding::Startup::new().variables(variables).on(&[device_of(&mock)?]).open()?.build(BUMP)?;
    assert_eq!(files(folder.path()).len(), 1);
    Ok(mock.finish()?)
}
