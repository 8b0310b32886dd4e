//! A query's data as slices that can be cut into parts.

use bevy_ecs::{
    change_detection::ContiguousMut, component::Mutable, prelude::*, query::ContiguousQueryData,
};

use crate::kernel::prefetch_whole;

/// What a query may hold to be [selected](super::Select) from: `Entity`, `&T`, `&mut T`, and
/// tuples of up to six of those.
pub trait SweepData: ContiguousQueryData {
    /// One agent's data, with plain references in place of Bevy's `Mut`.
    type Row<'a>;
    #[doc(hidden)]
    type Slices<'a>: Send;

    #[doc(hidden)]
    fn slices<'a>(table: Self::Contiguous<'a, '_>) -> Self::Slices<'a>;
    #[doc(hidden)]
    fn len(slices: &Self::Slices<'_>) -> usize;
    #[doc(hidden)]
    fn split(slices: Self::Slices<'_>, at: usize) -> (Self::Slices<'_>, Self::Slices<'_>);
    #[doc(hidden)]
    fn reborrow<'a>(slices: &'a mut Self::Slices<'_>) -> Self::Slices<'a>;
    #[doc(hidden)]
    fn prefetch(slices: &Self::Slices<'_>, place: usize);
    #[doc(hidden)]
    fn row<'a>(slices: &'a mut Self::Slices<'_>, place: usize) -> Self::Row<'a>;
}

/// The methods that are the same for every single column.
macro_rules! column {
    ($split:ident) => {
        #[inline]
        fn len(slice: &Self::Slices<'_>) -> usize {
            slice.len()
        }

        #[inline]
        fn split(slice: Self::Slices<'_>, at: usize) -> (Self::Slices<'_>, Self::Slices<'_>) {
            slice.$split(at)
        }

        #[inline]
        fn prefetch(slice: &Self::Slices<'_>, place: usize) {
            prefetch_whole(slice.as_ptr().wrapping_add(place));
        }

        #[inline]
        fn reborrow<'a>(slice: &'a mut Self::Slices<'_>) -> Self::Slices<'a> {
            slice
        }
    };
}

impl SweepData for Entity {
    type Row<'a> = Self;
    type Slices<'a> = &'a [Self];

    column!(split_at);

    fn slices<'a>(table: Self::Contiguous<'a, '_>) -> Self::Slices<'a> {
        table
    }

    #[inline]
    fn row<'a>(slice: &'a mut Self::Slices<'_>, place: usize) -> Self::Row<'a> {
        slice[place]
    }
}

impl<T: Component> SweepData for &T {
    type Row<'a> = &'a T;
    type Slices<'a> = &'a [T];

    column!(split_at);

    fn slices<'a>(table: Self::Contiguous<'a, '_>) -> Self::Slices<'a> {
        table
    }

    #[inline]
    fn row<'a>(slice: &'a mut Self::Slices<'_>, place: usize) -> Self::Row<'a> {
        &slice[place]
    }
}

impl<T: Component<Mutability = Mutable>> SweepData for &mut T {
    type Row<'a> = &'a mut T;
    type Slices<'a> = &'a mut [T];

    column!(split_at_mut);

    fn slices<'a>(table: Self::Contiguous<'a, '_>) -> Self::Slices<'a> {
        ContiguousMut::split(table).0
    }

    #[inline]
    fn row<'a>(slice: &'a mut Self::Slices<'_>, place: usize) -> Self::Row<'a> {
        &mut slice[place]
    }
}

macro_rules! tuple {
    ($($data:ident $at:tt),*) => {
        impl<$($data: SweepData),*> SweepData for ($($data,)*) {
            type Row<'a> = ($($data::Row<'a>,)*);
            type Slices<'a> = ($($data::Slices<'a>,)*);

            fn slices<'a>(table: Self::Contiguous<'a, '_>) -> Self::Slices<'a> {
                ($($data::slices(table.$at),)*)
            }

            #[inline]
            fn len(slices: &Self::Slices<'_>) -> usize {
                A::len(&slices.0)
            }

            #[inline]
            fn split(slices: Self::Slices<'_>, at: usize) -> (Self::Slices<'_>, Self::Slices<'_>) {
                let halves = ($($data::split(slices.$at, at),)*);
                (($(halves.$at.0,)*), ($(halves.$at.1,)*))
            }

            #[inline]
            fn reborrow<'a>(slices: &'a mut Self::Slices<'_>) -> Self::Slices<'a> {
                ($($data::reborrow(&mut slices.$at),)*)
            }

            #[inline]
            fn prefetch(slices: &Self::Slices<'_>, place: usize) {
                $($data::prefetch(&slices.$at, place);)*
            }

            #[inline]
            fn row<'a>(slices: &'a mut Self::Slices<'_>, place: usize) -> Self::Row<'a> {
                ($($data::row(&mut slices.$at, place),)*)
            }
        }
    };
}

tuple!(A 0, B 1);
tuple!(A 0, B 1, C 2);
tuple!(A 0, B 1, C 2, D 3);
tuple!(A 0, B 1, C 2, D 3, E 4);
tuple!(A 0, B 1, C 2, D 3, E 4, F 5);
