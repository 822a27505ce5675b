//! Walks of the call graph, which lists the calls of each function by its index.

use rustc_hash::FxHashSet;

use super::Failure;
use crate::diagnostic::error;
use crate::source::Span;

pub(super) struct Call {
    pub callee: usize,
    pub unit: usize,
    pub span: Span,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Done,
}

pub(super) fn refuse_recursion(graph: &[Vec<Call>]) -> Result<(), Failure> {
    let mut visits = vec![Visit::NotYet; graph.len()];
    for root in 0..graph.len() {
        let mut path = vec![(root, graph[root].iter())];
        while let Some((caller, calls)) = path.last_mut() {
            visits[*caller] = Visit::Open;
            match calls.next().map(|call| (call, visits[call.callee])) {
                Some((call, Visit::Open)) => {
                    return Err((
                        call.unit,
                        error(call.span, "this call is recursive, which OpenCL C does not allow"),
                    ));
                }
                Some((call, Visit::NotYet)) => path.push((call.callee, graph[call.callee].iter())),
                Some((_, Visit::Done)) => {}
                None => {
                    visits[*caller] = Visit::Done;
                    path.pop();
                }
            }
        }
    }
    Ok(())
}

/// `root` and every function that it calls, however indirectly.
pub(super) fn reached(graph: &[Vec<Call>], root: usize) -> FxHashSet<usize> {
    let mut seen = FxHashSet::from_iter([root]);
    let mut waiting = vec![root];
    while let Some(caller) = waiting.pop() {
        waiting.extend(
            graph[caller].iter().map(|call| call.callee).filter(|&callee| seen.insert(callee)),
        );
    }
    seen
}
