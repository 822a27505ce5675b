//! Handles, and the loans of host memory.

use cladding_core::Code;
use cladding_core::backend::{Loan, MemoryId, Table};

#[test]
fn a_stale_handle_is_told_from_a_foreign_one() {
    let [mut ours, mut theirs] = [(); 2].map(|()| Table::<MemoryId, ()>::default());
    let (own, foreign) = (ours.add(()), theirs.add(()));
    assert_eq!(own.to_string(), foreign.to_string());
    assert_eq!(ours.get(foreign).unwrap_err().code(), Code::INVALID_CONTEXT);

    ours.remove(own).unwrap();
    ours.add(());
    assert_eq!(ours.get(own).unwrap_err().code(), Code::INVALID_MEM_OBJECT);
}

#[test]
fn lent_memory_has_one_user_at_a_time() {
    let loan = Loan::new(Box::new(vec![0_u8; 2]));
    let mut claim = loan.clone().claim().unwrap();
    claim.bytes_mut().unwrap()[1] = 7;
    assert!(loan.claim().is_err() && loan.take().is_err());

    drop(claim);
    assert_eq!(loan.take().unwrap().bytes(), [0, 7]);
}
