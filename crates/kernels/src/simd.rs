//! The choice of instruction set, made at run time.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

use crate::number::{LINE_BYTES, Number};

static ARCH: LazyLock<Arch> = LazyLock::new(|| {
    // A cluster of mixed machines gets the same bits everywhere by capping the level.
    match std::env::var("AUTOASSOC_SIMD").as_deref() {
        Ok("portable") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    }
});

/// Runs `work` compiled for the chosen instruction set.
#[inline(always)]
pub fn dispatch<W: WithSimd>(work: W) -> W::Output {
    ARCH.dispatch(work)
}

/// The instruction set in use: `avx512`, `avx2`, `neon` or `portable`.
pub fn simd_level() -> &'static str {
    struct Name;
    impl WithSimd for Name {
        type Output = &'static str;
        fn with_simd<S: Simd>(self, _: S) -> Self::Output {
            match S::F64_LANES {
                8 => "avx512",
                4 => "avx2",
                2 => "neon",
                _ => "portable",
            }
        }
    }
    dispatch(Name)
}

/// a·b + c, fused where the hardware does it: in software it is many times slower.
#[inline(always)]
pub fn mul_add<T: Number, S: Simd>(a: T, b: T, c: T) -> T {
    if S::F64_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// Asks for a cache line that will soon be read, where the hardware cannot foresee it. Any address will do.
#[allow(unsafe_code, reason = "the standard library has no stable, safe prefetch")]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: every x86-64 processor has SSE, and a prefetch neither changes anything nor faults.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
}

/// Defines a function over the number type `T` whose body is compiled once for each instruction set, as `S`.
///
/// References in its arguments take the lifetime `'a`. Plain loops in the body are vectorised by the compiler.
#[macro_export]
macro_rules! vectorised {
    (
        $(#[$doc:meta])*
        $vis:vis fn $name:ident<$t:ident, $s:ident>($simd:pat $(, $arg:ident: $type:ty)* $(,)?) $(-> $output:ty)?
        $body:block
    ) => {
        $(#[$doc])*
        $vis fn $name<'a, $t: $crate::Number>($($arg: $type),*) $(-> $output)? {
            // Slices that arrive as arguments are known not to overlap, which vectorising needs.
            #[inline(always)]
            fn body<'a, $t: $crate::Number, $s: $crate::pulp::Simd>(simd: $s, $($arg: $type),*) $(-> $output)? {
                let $simd = simd;
                $body
            }
            struct Work<'a, $t: $crate::Number> {
                $($arg: $type),*
            }
            impl<'a, $t: $crate::Number> $crate::pulp::WithSimd for Work<'a, $t> {
                type Output = $crate::vectorised!(@output $($output)?);
                #[inline(always)]
                fn with_simd<$s: $crate::pulp::Simd>(self, simd: $s) -> Self::Output {
                    body::<$t, $s>(simd, $(self.$arg),*)
                }
            }
            $crate::dispatch(Work::<$t> { $($arg),* })
        }
    };
    (@output) => { () };
    (@output $output:ty) => { $output };
}

/// Zeros that start on a cache line, since a vector that straddles two costs two loads.
#[derive(Default)]
pub struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Number> Buffer<T> {
    /// That many zeros.
    pub fn new(len: usize) -> Self {
        let storage = vec![T::zero(); if len > 0 { len + T::LANES } else { 0 }];
        let start = storage.as_ptr().align_offset(LINE_BYTES).min(storage.len() - len);
        Self { storage, start, len }
    }

    /// The first `len` numbers. If there were fewer, all are zeros again.
    pub(crate) fn room_for(&mut self, len: usize) -> &mut [T] {
        if self.len < len {
            *self = Self::new(len);
        }
        &mut self[..len]
    }
}

impl<T> std::ops::Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..self.start + self.len]
    }
}

impl<T> std::ops::DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..self.start + self.len]
    }
}
