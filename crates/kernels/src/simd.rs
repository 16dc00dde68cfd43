//! The choice of instruction set, made at run time.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

/// Every row length is a multiple of this, the widest vector.
pub const LANES: usize = 8;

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
pub fn mul_add<S: Simd>(a: f64, b: f64, c: f64) -> f64 {
    if S::F64_LANES > 1 { a.mul_add(b, c) } else { a * b + c }
}

/// Asks for numbers that will soon be read out of order, which the hardware cannot foresee.
#[allow(unsafe_code, reason = "the standard library has no stable, safe prefetch")]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
#[inline(always)]
pub fn prefetch(numbers: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    for line in numbers.chunks(LANES) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
}

/// Defines a function whose body is compiled once for each instruction set, as `S`.
macro_rules! vectorised {
    ($(#[$doc:meta])* $vis:vis fn $name:ident<$s:ident>($simd:pat $(, $arg:ident: $type:ty)* $(,)?) $(-> $output:ty)? $body:block) => {
        $(#[$doc])*
        $vis fn $name<'a>($($arg: $type),*) $(-> $output)? {
            // Slices that arrive as arguments are known not to overlap, which vectorising needs.
            #[inline(always)]
            fn body<'a, $s: pulp::Simd>(simd: $s, $($arg: $type),*) $(-> $output)? {
                let $simd = simd;
                $body
            }
            struct Work<'a> {
                $($arg: $type),*
            }
            impl<'a> pulp::WithSimd for Work<'a> {
                type Output = $crate::simd::vectorised!(@output $($output)?);
                #[inline(always)]
                fn with_simd<$s: pulp::Simd>(self, simd: $s) -> Self::Output {
                    body(simd, $(self.$arg),*)
                }
            }
            $crate::simd::dispatch(Work { $($arg),* })
        }
    };
    (@output) => { () };
    (@output $output:ty) => { $output };
}

pub(crate) use vectorised;

/// Zeros that start on a cache line, since a vector that straddles two costs two loads.
#[derive(Default)]
pub struct Buffer {
    storage: Vec<f64>,
    start: usize,
    len: usize,
}

impl Buffer {
    pub fn new(len: usize) -> Self {
        let storage = vec![0.0; len + LANES];
        let start = storage.as_ptr().align_offset(LANES * size_of::<f64>()).min(LANES);
        Self { storage, start, len }
    }
}

impl std::ops::Deref for Buffer {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        &self.storage[self.start..self.start + self.len]
    }
}

impl std::ops::DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        &mut self.storage[self.start..self.start + self.len]
    }
}
