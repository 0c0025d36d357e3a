//! Values as bytes, for spills and for kept stages. Numbers are in the machine's own order.

use bytemuck::Pod;

/// A value that can go to disk and come back. Numbers, strings, and vectors, options and pairs of
/// such values are; [`storable_fields!`](crate::storable_fields) makes a struct of them one.
pub trait Storable: Sized + Send + Sync + 'static {
    /// The memory that it owns beyond its own size.
    fn heap_bytes(&self) -> usize;

    /// Appends its bytes.
    fn write(&self, out: &mut Vec<u8>);

    /// Takes a value off the front of `input`, unless the bytes are not one.
    fn read(input: &mut &[u8]) -> Option<Self>;

    /// Appends several, which plain data does in one copy.
    fn write_all(values: &[Self], out: &mut Vec<u8>) {
        values.iter().for_each(|value| value.write(out));
    }

    /// Takes several.
    fn read_all(count: usize, input: &mut &[u8]) -> Option<Vec<Self>> {
        (0..count).map(|_| Self::read(input)).collect()
    }
}

/// Makes a [`Pod`] type [`Storable`] as its own bytes.
#[macro_export]
macro_rules! storable_as_bytes {
    ($(<$generic:ident: $bound:path> for)? ($type:ty)) => {
        impl $(<$generic: $bound>)? $crate::Storable for $type {
            #[inline]
            fn heap_bytes(&self) -> usize {
                0
            }

            fn write(&self, out: &mut Vec<u8>) {
                Self::write_all(std::slice::from_ref(self), out);
            }

            fn read(input: &mut &[u8]) -> Option<Self> {
                input.split_off(..size_of::<Self>()).map($crate::bytemuck::pod_read_unaligned)
            }

            fn write_all(values: &[Self], out: &mut Vec<u8>) {
                out.extend_from_slice($crate::bytemuck::cast_slice(values));
            }

            fn read_all(count: usize, input: &mut &[u8]) -> Option<Vec<Self>> {
                input.split_off(..count.checked_mul(size_of::<Self>())?).map($crate::bytemuck::pod_collect_to_vec)
            }
        }
    };
}

/// Makes a struct [`Storable`] as the named fields, which must be all that it has.
#[macro_export]
macro_rules! storable_fields {
    ($(<$generic:ident: $bound:path> for)? ($type:ty) { $($field:ident),* $(,)? }) => {
        impl $(<$generic: $bound>)? $crate::Storable for $type {
            #[inline]
            fn heap_bytes(&self) -> usize {
                0 $(+ $crate::Storable::heap_bytes(&self.$field))*
            }

            fn write(&self, out: &mut Vec<u8>) {
                $($crate::Storable::write(&self.$field, out);)*
            }

            fn read(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::Storable::read(input)?),* })
            }
        }
    };
}

macro_rules! numbers {
    ($($type:ty),*) => { $(storable_as_bytes!(($type));)* };
}

numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, f32, f64);

/// Plain data, such as a matrix holds.
pub trait Plain: Pod + Default + Send + Sync {}

impl<T: Pod + Default + Send + Sync> Plain for T {}

impl<T: Storable> Storable for Vec<T> {
    fn heap_bytes(&self) -> usize {
        self.capacity() * size_of::<T>() + self.iter().map(T::heap_bytes).sum::<usize>()
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        T::write_all(self, out);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        T::read_all(usize::read(input)?, input)
    }
}

impl Storable for String {
    fn heap_bytes(&self) -> usize {
        self.capacity().next_multiple_of(16)
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.len().write(out);
        out.extend_from_slice(self.as_bytes());
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::read(input)?).ok()
    }
}

impl<T: Storable> Storable for Option<T> {
    fn heap_bytes(&self) -> usize {
        self.as_ref().map_or(0, T::heap_bytes)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(self.is_some().into());
        self.iter().for_each(|value| value.write(out));
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        if u8::read(input)? == 0 { Some(None) } else { T::read(input).map(Some) }
    }
}

impl<A: Storable, B: Storable> Storable for (A, B) {
    fn heap_bytes(&self) -> usize {
        self.0.heap_bytes() + self.1.heap_bytes()
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(input: &mut &[u8]) -> Option<Self> {
        Some((A::read(input)?, B::read(input)?))
    }
}
