//! Finding two items that differ and have one id. The table moves to disk when it is large.

use std::io::{self, Read, Seek, SeekFrom, Write};

use ring::digest::{SHA256, digest};
use tempfile::SpooledTempFile;

const IN_MEMORY_BYTES: usize = 4 << 20;

/// The digests of an id and of its item's text, and the item's number. A free slot has the number 0.
type Slot = [[u8; 16]; 3];
const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

/// A hash table with linear probing, which is never more than half full.
pub struct Seen {
    table: SpooledTempFile,
    slots: u64,
}

impl Seen {
    pub fn with_room_for(items: u64) -> io::Result<Self> {
        let (mut table, slots) = (SpooledTempFile::new(IN_MEMORY_BYTES), 2 * items + 1);
        table.set_len(slots * SLOT_BYTES)?;
        Ok(Self { table, slots })
    }

    /// Notes an item, and gives the number of an earlier one that has its id and another text.
    pub fn clash(&mut self, id: &str, text: &str, number: u64) -> io::Result<Option<u128>> {
        let new: Slot = [hash(id), hash(text), u128::from(number).to_le_bytes()];
        let mut index = (u128::from_le_bytes(new[0]) % u128::from(self.slots)) as u64;
        loop {
            let (mut old, place) = (Slot::default(), SeekFrom::Start(index * SLOT_BYTES));
            self.table.seek(place)?;
            self.table.read_exact(old.as_flattened_mut())?;
            match u128::from_le_bytes(old[2]) {
                0 => {
                    self.table.seek(place)?;
                    return self.table.write_all(new.as_flattened()).map(|()| None);
                }
                first if old[0] == new[0] => return Ok((old[1] != new[1]).then_some(first)),
                _ => index = (index + 1) % self.slots,
            }
        }
    }
}

fn hash(text: &str) -> [u8; 16] {
    let hash = digest(&SHA256, text.as_bytes());
    std::array::from_fn(|index| hash.as_ref()[index])
}
