//! The contents of one allocation: bytes, their initialization, and the pointers among them.

use std::ops::Range;

use super::EvalError;
use super::scalar::{Provenance, Scalar};
use crate::value::decode_bits;

const UNINIT: u8 = 0;
const DATA: u8 = 1;
/// Byte `n` of a pointer has the state `FIRST_POINTER_BYTE + n`. So a pointer can be copied byte by
/// byte, and is usable again once all its bytes are in order.
const FIRST_POINTER_BYTE: u8 = 2;

#[derive(Clone, Default)]
pub(super) struct RawBytes {
    bytes: Vec<u8>,
    states: Vec<u8>,
    /// Meaningful for the bytes of pointers. Empty until the first pointer is written.
    provenance: Vec<Option<Provenance>>,
}

/// Why bytes do not form the requested value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum ReadError {
    Uninit,
    PointerAsInt,
    PartialPointer,
}

impl From<ReadError> for EvalError {
    fn from(error: ReadError) -> Self {
        Self::invalid(match error {
            ReadError::Uninit => {
                "reading uninitialized memory, but this operation requires initialized memory"
            }
            ReadError::PointerAsInt => "unable to turn pointer into integer",
            ReadError::PartialPointer => "unable to read parts of a pointer from memory",
        })
    }
}

impl RawBytes {
    pub(super) fn uninit(size: usize) -> Self {
        Self { bytes: vec![0; size], states: vec![UNINIT; size], provenance: Vec::new() }
    }

    pub(super) fn from_data(bytes: &[u8]) -> Self {
        Self { bytes: bytes.to_vec(), states: vec![DATA; bytes.len()], provenance: Vec::new() }
    }

    /// The bytes of `range`, which must all be plain data.
    pub(super) fn read_data(&self, range: Range<usize>) -> Result<&[u8], ReadError> {
        match self.states[range.clone()].iter().find(|&&state| state != DATA) {
            None => Ok(&self.bytes[range]),
            Some(&UNINIT) => Err(ReadError::Uninit),
            Some(_) => Err(ReadError::PointerAsInt),
        }
    }

    /// Reads an integer, or if `is_pointer` also a pointer that fills `range`.
    pub(super) fn read_scalar(
        &self,
        range: Range<usize>,
        is_pointer: bool,
        is_big_endian: bool,
    ) -> Result<Scalar, ReadError> {
        let provenance = match self.read_data(range.clone()) {
            Ok(_) => None,
            Err(ReadError::PointerAsInt) if is_pointer => {
                Some(self.read_provenance(range.clone())?)
            }
            Err(error) => return Err(error),
        };
        Ok(Scalar { bits: decode_bits(&self.bytes[range], is_big_endian), provenance })
    }

    fn read_provenance(&self, range: Range<usize>) -> Result<Provenance, ReadError> {
        let states = self.states.get(range.clone()).ok_or(ReadError::PartialPointer)?;
        let provenance = &self.provenance[range];
        let is_whole = states.iter().zip(FIRST_POINTER_BYTE..).all(|(&state, part)| state == part)
            && provenance.iter().all(|&part| part == provenance[0]);
        provenance[0].filter(|_| is_whole).ok_or(ReadError::PartialPointer)
    }

    pub(super) fn write_scalar(&mut self, range: Range<usize>, value: Scalar, is_big_endian: bool) {
        let bytes = &mut self.bytes[range.clone()];
        bytes.copy_from_slice(&value.bits.to_le_bytes()[..range.len()]);
        if is_big_endian {
            bytes.reverse();
        }
        match value.provenance {
            None => self.states[range].fill(DATA),
            Some(provenance) => self.write_provenance(range, provenance),
        }
    }

    /// Turns the bytes of `range` into a pointer whose offset they hold.
    pub(super) fn write_provenance(&mut self, range: Range<usize>, provenance: Provenance) {
        for (state, part) in self.states[range.clone()].iter_mut().zip(FIRST_POINTER_BYTE..) {
            *state = part;
        }
        self.provenance.resize(self.bytes.len(), None);
        self.provenance[range].fill(Some(provenance));
    }

    pub(super) fn write_uninit(&mut self, range: Range<usize>) {
        self.states[range].fill(UNINIT);
    }

    pub(super) fn fill(&mut self, range: Range<usize>, byte: u8) {
        self.bytes[range.clone()].fill(byte);
        self.states[range].fill(DATA);
    }

    pub(super) fn copy_from(&mut self, offset: usize, source: &Self, range: Range<usize>) {
        let target = offset..offset + range.len();
        self.bytes[target.clone()].copy_from_slice(&source.bytes[range.clone()]);
        self.states[target.clone()].copy_from_slice(&source.states[range.clone()]);
        if !source.provenance.is_empty() {
            self.provenance.resize(self.bytes.len(), None);
            self.provenance[target].copy_from_slice(&source.provenance[range]);
        }
    }

    pub(super) fn copy_within(&mut self, range: Range<usize>, offset: usize) {
        self.bytes.copy_within(range.clone(), offset);
        self.states.copy_within(range.clone(), offset);
        if !self.provenance.is_empty() {
            self.provenance.copy_within(range, offset);
        }
    }

    /// The offset and the provenance of each pointer. Fails if one is incomplete.
    pub(super) fn collect_pointers(
        &self,
        pointer_size: usize,
    ) -> Result<Vec<(usize, Provenance)>, ReadError> {
        let (mut pointers, mut offset) = (Vec::new(), 0);
        while offset < self.provenance.len() {
            if self.states[offset] >= FIRST_POINTER_BYTE {
                pointers.push((offset, self.read_provenance(offset..offset + pointer_size)?));
                offset += pointer_size;
            } else {
                offset += 1;
            }
        }
        Ok(pointers)
    }

    /// The bytes, with zero for each uninitialized one, and the ranges of those.
    pub(super) fn into_parts(self) -> (Box<[u8]>, Box<[Range<usize>]>) {
        let (mut bytes, mut uninit_ranges, mut start) = (self.bytes, Vec::new(), 0);
        if self.states.contains(&UNINIT) {
            for run in self.states.chunk_by(|&a, &b| (a == UNINIT) == (b == UNINIT)) {
                let range = start..start + run.len();
                start = range.end;
                if run[0] == UNINIT {
                    bytes[range.clone()].fill(0);
                    uninit_ranges.push(range);
                }
            }
        }
        (bytes.into(), uninit_ranges.into())
    }
}
