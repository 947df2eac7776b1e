//! Body summaries, serialized as small files in the index format.

use std::sync::Arc;

use super::codec::{Codec, codec_enum, codec_struct};
use super::read::Decoder;
use super::write::Encoder;
use super::{IndexError, IndexFile, IndexReader, Section};
use crate::body::{CoroutineWitness, SavedLocalInfo};
use crate::mir::ItemMir;
use crate::{CrateId, Db, Ty};

/// A result of type-checking a body that code outside the body can depend on.
#[derive(Clone, Debug)]
pub enum BodySummary {
    /// The hidden type of an opaque type.
    HiddenType(Ty),
    CoroutineWitness(CoroutineWitness),
    /// The sign-extended value of an anonymous constant or a discriminant.
    ConstValue(u128),
    /// The MIR of a constant, a static or a `const fn`, without its user type annotations.
    Mir(Arc<ItemMir>),
}

codec_enum!(BodySummary { HiddenType(ty), CoroutineWitness(values), ConstValue(bits), Mir(mir) });
codec_struct!(SavedLocalInfo { name, span, await_span });

impl Db {
    /// Serializes the summary of a body in `krate`. Any `Db` with the same crates can read it.
    pub fn write_body_summary(&self, krate: CrateId, summary: &BodySummary) -> Vec<u8> {
        self.write_record(krate, summary)
    }

    pub fn read_body_summary(&self, bytes: Vec<u8>) -> Result<BodySummary, IndexError> {
        self.read_record(bytes)
    }

    /// Serializes `value`, which belongs to `krate`, as a file with a single record.
    pub(super) fn write_record(&self, krate: CrateId, value: &impl Codec) -> Vec<u8> {
        let mut out = Encoder::new(self, krate);
        let header = out.encode_table([value], |out, value| value.encode(out));
        out.finish([(Section::Header, header.finish())])
    }

    pub(super) fn read_record<T: Codec>(&self, bytes: Vec<u8>) -> Result<T, IndexError> {
        let file = IndexFile::from_bytes(bytes)?;
        let crates =
            self.find_crates([file.stable_id()].into_iter().chain(file.required_crates()))?;
        let reader = IndexReader::new(file, crates);
        Ok(T::decode(&mut reader.decoder(self, Section::Header, 0)))
    }
}
