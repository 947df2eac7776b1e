//! Ids of crates, definitions and source files.

/// A crate in a [`Db`](crate::Db). Ids are assigned in load order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct CrateId(pub(crate) u16);

const INDEX_BITS: u32 = 20;

/// The maximum number of crates in a [`Db`](crate::Db).
pub const MAX_CRATES: usize = 1 << (32 - INDEX_BITS);

/// The maximum number of definitions in a crate, and of its files.
pub const MAX_PER_CRATE: usize = 1 << INDEX_BITS;

impl CrateId {
    /// A dense index, for side tables.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The inverse of [`index`](Self::index).
    pub const fn from_index(index: usize) -> Self {
        debug_assert!(index < MAX_CRATES);
        Self(index as u16)
    }

    /// The crate's root module, which is always its first definition.
    pub const fn root(self) -> DefId {
        DefId::new(self, 0)
    }
}

macro_rules! crate_relative_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// The id with `index` in `krate`. `index` must be less than [`MAX_PER_CRATE`].
            pub const fn new(krate: CrateId, index: usize) -> Self {
                debug_assert!(index < MAX_PER_CRATE);
                Self((krate.0 as u32) << INDEX_BITS | index as u32)
            }

            /// The defining crate.
            pub const fn krate(self) -> CrateId {
                CrateId((self.0 >> INDEX_BITS) as u16)
            }

            /// The index within the defining crate.
            pub const fn index(self) -> usize {
                self.0 as usize % MAX_PER_CRATE
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({}:{})", stringify!($name), self.krate().0, self.index())
            }
        }
    };
}

crate_relative_id! {
    /// A definition: see [`Item`](crate::Item).
    DefId
}

crate_relative_id! {
    /// A source file: see [`SourceFile`](crate::SourceFile).
    FileId
}
