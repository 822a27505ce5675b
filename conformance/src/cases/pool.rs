//! The queue pool.

use std::pin::pin;

use cladding_core::QueueFlags;

use super::prelude::*;

cases! {
    ALWAYS =>
        a_queue_comes_back_only_when_its_commands_have_ended,
        waiters_are_served_in_order_and_may_leave,
        closing_drains_the_pool;
    ALWAYS.risking(Hazard::Process) => a_queue_comes_back_after_a_failure;
    given(&[Need::TwoDevices]) => every_device_gets_its_queues;
}

fn a_queue_comes_back_only_when_its_commands_have_ended(lab: &Lab) -> Outcome {
    let pool = lab.queue_pool(1, QueueFlags::empty())?;
    let (buffer, gate) = (lab.upload(&[0_u32])?, lab.user_event()?);
    let fill = pool.acquire()?.after([gate.event()]).with_event().fill(&buffer, 7)?;
    let mut next = pin!(pool.acquire_async());
    still_pending(next.as_mut(), "the queue was lent at once")?;
    std::thread::sleep(A_MOMENT);
    still_pending(next.as_mut(), "the queue was lent while it was busy")?;
    gate.complete()?;
    let queue = lab.block_on(next)??;
    require!(fill.status()?.has_ended(), "the fill has not ended");
    same(queue.read(&buffer)?, [7])
}

fn waiters_are_served_in_order_and_may_leave(lab: &Lab) -> Outcome {
    let pool = lab.queue_pool(1, QueueFlags::empty())?;
    let held = pool.acquire()?;
    let [mut first, mut second, mut third] = [(); 3].map(|()| Box::pin(pool.acquire_async()));
    for waiter in [&mut first, &mut second, &mut third] {
        still_pending(waiter.as_mut(), "one queue was lent twice")?;
    }
    drop(held);
    std::thread::sleep(A_MOMENT);
    still_pending(third.as_mut(), "the last waiter overtook")?;
    drop(first);
    let lease = lab.block_on(second)??;
    still_pending(third.as_mut(), "one queue was lent twice")?;
    drop(lease);
    Ok(lab.block_on(third)?.map(drop)?)
}

fn closing_drains_the_pool(lab: &Lab) -> Outcome {
    let pool = lab.queue_pool(2, QueueFlags::empty())?;
    let mut fills = Vec::new();
    for value in 0..5_u32 {
        fills.push(pool.acquire()?.with_event().fill(&lab.buffer(1 << 16)?, value)?);
    }
    pool.close();
    for fill in fills {
        require!(fill.status()?.has_ended(), "a job outlasted the pool");
    }
    refused(pool.acquire(), Code::INVALID_OPERATION).map(drop)
}

fn a_queue_comes_back_after_a_failure(lab: &Lab) -> Outcome {
    let context = lab.open()?;
    let pool = context.queue_pool(1, QueueFlags::empty())?;
    let (buffer, gate) = (context.upload(&[0_u32])?, context.user_event()?);
    let lease = pool.acquire()?;
    let id = lease.id();
    lease.after([gate.event()]).fill(&buffer, 7)?;
    drop(lease);
    gate.fail(Code::OUT_OF_RESOURCES)?;
    same(pool.acquire()?.id(), id)
}

fn every_device_gets_its_queues(lab: &Lab) -> Outcome {
    let context = lab.open_pair()?;
    let pool = context.queue_pool(2, QueueFlags::empty())?;
    let leases = (0..pool.size()).map(|_| pool.acquire()).collect::<Result<Vec<_>, _>>()?;
    let devices: Vec<_> = leases.iter().map(|lease| lease.device()).collect();
    same_items(&devices, context.devices().iter().cycle().take(4))
}
