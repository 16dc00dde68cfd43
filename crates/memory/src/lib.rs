//! How much memory there is, so that work which cannot fit is refused before the system kills it.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, ProcessesToUpdate, System};

/// What the program takes before any data is read: of memory, and of addresses, which its threads reserve freely.
const OVERHEAD: u64 = 80_000_000;
const ADDRESS_OVERHEAD: u64 = 500_000_000;

static AVAILABLE: LazyLock<u64> = LazyLock::new(|| {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let machine = Some(system.total_memory()).filter(|&bytes| bytes > 0);
    let control_group = sysinfo::get_current_pid().ok().and_then(|process| {
        system.refresh_processes(ProcessesToUpdate::Some(&[process]), false);
        Some(system.process(process)?.cgroup_limits()?.total_memory)
    });
    // With cgroup v1 a container sees its own group as the root, and not under the path that its process names.
    let container = system.cgroup_limits().map(|limits| limits.total_memory);
    let memory = machine.into_iter().chain(control_group).chain(container).map(|bytes| bytes.saturating_sub(OVERHEAD));
    memory.chain(process_limit().map(|bytes| bytes.saturating_sub(ADDRESS_OVERHEAD))).min().unwrap_or(u64::MAX)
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
    *AVAILABLE as f64
}

/// The bytes of that many f64 numbers. Estimates are floats, so that an absurd size cannot overflow.
pub fn of_numbers(count: f64) -> f64 {
    count * size_of::<f64>() as f64
}

/// If that many bytes are not [`available`], the words that complete "… needs".
pub fn shortage(bytes: f64) -> Option<String> {
    let size = |bytes: f64| {
        if bytes < 1e9 { format!("{:.0} MB", (bytes / 1e6).ceil()) } else { format!("{:.1} GB", bytes / 1e9) }
    };
    (bytes > available())
        .then(|| format!("about {} of memory, and {} is available beside the program", size(bytes), size(available())))
}

/// Returns freed memory to the system. glibc keeps what lies between small blocks, as a wide file's columns did.
pub fn release_freed() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "the standard library cannot ask for this")]
    {
        unsafe extern "C" {
            safe fn malloc_trim(kept_bytes: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

/// Asks for huge pages under that many numbers, which makes the first writing of a large matrix several times faster.
pub fn prefer_huge_pages(start: *const f64, count: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = start.addr().next_multiple_of(HUGE_PAGE);
    let length = (start.addr() + count * size_of::<f64>()).saturating_sub(first) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        advise_huge_pages(first, length);
    }
}

/// The system's allocator, with [huge pages](prefer_huge_pages) under every large block. The command and the Python
/// package use it.
pub struct LargeBlocks;

impl LargeBlocks {
    fn advised(block: *mut u8, bytes: usize) -> *mut u8 {
        const LARGE: usize = 4 << 20;
        if bytes >= LARGE && !block.is_null() {
            prefer_huge_pages(block.cast(), bytes / size_of::<f64>());
        }
        block
    }
}

#[allow(unsafe_code, reason = "an allocator is an unsafe trait")]
// SAFETY: every call goes to the system's allocator as it came, and the advice changes no contents.
unsafe impl GlobalAlloc for LargeBlocks {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        Self::advised(unsafe { std::alloc::System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        Self::advised(unsafe { std::alloc::System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { std::alloc::System.realloc(block, layout, bytes) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { std::alloc::System.dealloc(block, layout) }
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library cannot ask for this")]
fn advise_huge_pages(address: usize, bytes: usize) {
    const MADV_HUGEPAGE: std::ffi::c_int = 14;
    unsafe extern "C" {
        fn madvise(address: usize, bytes: usize, advice: std::ffi::c_int) -> std::ffi::c_int;
    }
    // SAFETY: this advice changes no contents, whatever the range, and a refusal leaves the pages as they are.
    unsafe { madvise(address, bytes, MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: usize, _: usize) {}
