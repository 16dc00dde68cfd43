//! How much memory there is, so that work which cannot fit is refused before the system kills it.

use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, ProcessesToUpdate, System};

/// What the program, its threads and its allocator take before any data is read.
const OVERHEAD: u64 = 400_000_000;

static LIMIT: LazyLock<u64> = LazyLock::new(|| {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0);
    let control_group = sysinfo::get_current_pid().ok().and_then(|process| {
        system.refresh_processes(ProcessesToUpdate::Some(&[process]), false);
        Some(system.process(process)?.cgroup_limits()?.total_memory)
    });
    machine.into_iter().chain(control_group).chain(process_limit()).min().unwrap_or(u64::MAX)
});

#[cfg(unix)]
fn process_limit() -> Option<u64> {
    [rlimit::Resource::AS, rlimit::Resource::DATA].into_iter().filter_map(|limit| limit.get_soft().ok()).min()
}

#[cfg(not(unix))]
fn process_limit() -> Option<u64> {
    None
}

/// The bytes that work may use: the least of the machine's memory, its control group's, and `ulimit`'s.
pub fn available() -> f64 {
    LIMIT.saturating_sub(OVERHEAD).max(*LIMIT / 4) as f64
}

/// The bytes of that many f64 numbers. Estimates are floats, so that an absurd size cannot overflow.
pub fn of_numbers(count: f64) -> f64 {
    count * size_of::<f64>() as f64
}

/// If that many bytes are not [`available`], the words that complete "… needs".
pub fn shortage(bytes: f64) -> Option<String> {
    let gigabytes = |bytes: f64| format!("{:.1} GB", bytes / 1e9);
    (bytes > available())
        .then(|| format!("about {} of memory, and {} is available", gigabytes(bytes), gigabytes(available())))
}
