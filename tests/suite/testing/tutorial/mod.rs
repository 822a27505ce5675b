//! Holds the tutorial in `docs/testing.md` to the code that runs here, and to what that prints.

mod pipeline;

use std::panic::catch_unwind;

use libtest_mimic::Trial;

use crate::support::{Outcome, config, plain};

const PAGE: &str = include_str!("../../../../docs/testing.md");

pub(super) fn trials() -> Vec<Trial> {
    plain![
        the_page_shows_the_code_that_runs,
        the_page_shows_what_the_bug_prints,
        the_mended_pipeline_passes,
    ]
}

/// The page's code blocks in one language, with any line ends.
fn blocks(language: &str) -> Vec<String> {
    let page = PAGE.replace("\r\n", "\n");
    let fence = format!("```{language}\n");
    let blocks = page.split(&fence).skip(1).filter_map(|rest| rest.split_once("```"));
    blocks.map(|(block, _)| block.trim_end().to_owned()).collect()
}

#[track_caller]
fn assert_shown(output: &str) {
    let output = output.replace('\\', "/").replace("tests/suite/testing/tutorial/", "");
    assert!(blocks("text").contains(&output), "the page should show:\n{output}");
}

fn the_page_shows_the_code_that_runs() -> Outcome {
    let code = include_str!("pipeline.rs").replace("\r\n", "\n").replace("pub(super) ", "");
    let shown = blocks("rust,ignore");
    assert!(shown.len() >= 5);
    for block in shown {
        assert!(code.contains(&block), "this is not the code that runs:\n{block}");
    }
    Ok(())
}

fn the_page_shows_what_the_bug_prints() -> Outcome {
    pipeline::one_example(pipeline::refill);
    let panic = catch_unwind(|| pipeline::any_numbers(pipeline::refill, config(256)));
    let panic = panic.expect_err("the bug was missed");
    let message = panic.downcast_ref::<String>().ok_or("no message")?;
    assert_shown(message.split("\n\tsuccesses").next().unwrap_or_default());
    Ok(())
}

fn the_mended_pipeline_passes() -> Outcome {
    pipeline::any_numbers(pipeline::mended_refill, config(64));
    let summary = pipeline::every_fault(pipeline::mended_refill);
    if !super::is_search_resized() {
        assert_shown(&summary);
    }
    Ok(())
}
