//! Device memory: allocations of words that all threads share, and who wrote each word.

use std::ops::{Deref, Range};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::{Mutex, OnceLock};

use hotshade_device::linear::Heap;
use hotshade_device::{Address, Error};

use crate::fault::{Cause, Checked, Space, stop};

/// The first allocation ends a little above 4 GiB, so that a lost high word or carry shows.
const FIRST_ADDRESS: u64 = (1 << 32) - 256;
/// Buffer descriptors hold 48 bits of address, and the top one is a sign.
const END_ADDRESS: u64 = 1 << 47;
/// Unallocated addresses between allocations. No address is used twice.
const GAP: u64 = 1 << 16;
const ARGUMENT_ALIGNMENT: usize = 16;
const MAX_ALLOCATION_BYTES: u64 = 1 << 34;

/// All allocations, ordered by address.
pub struct Memory {
    allocations: Vec<Allocation>,
    next_address: u64,
    /// The bits of an address that count.
    address_bits: u64,
}

struct Allocation {
    start: u64,
    bytes: u64,
    constant: bool,
    words: Words,
    /// A [`Writer`] for each word, once the running launch has written any.
    writers: OnceLock<Box<[AtomicU32]>>,
}

enum Words {
    Owned(Box<[AtomicU32]>),
    /// A driver's pages, which the host can reach too.
    Mapped(&'static [AtomicU32]),
}

impl Deref for Words {
    type Target = [AtomicU32];

    #[inline]
    fn deref(&self) -> &[AtomicU32] {
        match self {
            Self::Owned(words) => words,
            Self::Mapped(words) => words,
        }
    }
}

/// Which workgroup of the running launch last wrote a word, and how.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Writer(u32);

impl Writer {
    const ATOMIC: u32 = 1;
    const WRITTEN: u32 = 2;

    pub fn new(workgroup: u64, atomic: bool) -> Self {
        Self((workgroup as u32) << 2 | Self::WRITTEN | u32::from(atomic))
    }

    pub fn was_atomic(self) -> bool {
        self.0 & Self::ATOMIC != 0
    }

    pub fn is_workgroup(self, workgroup: u64) -> bool {
        self == Self::new(workgroup, self.was_atomic())
    }
}

impl Heap for Memory {
    fn take(&mut self, bytes: u64) -> Result<Address, Error> {
        self.allocate(bytes)
    }

    fn give_back(&mut self, address: Address) -> Result<(), Error> {
        self.free(address)
    }
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            allocations: Vec::new(),
            next_address: FIRST_ADDRESS,
            address_bits: !0,
        }
    }
}

impl Memory {
    /// For a driver that chooses the addresses. The chip ignores all but their low 48 bits.
    pub fn for_mapping() -> Self {
        Self {
            address_bits: (1 << 48) - 1,
            ..Self::default()
        }
    }

    pub fn allocated_bytes(&self) -> u64 {
        self.allocations.iter().map(|it| it.bytes).sum()
    }

    /// Puts `words` at `address`, in place of any mapping that starts among them.
    pub fn map(&mut self, address: u64, words: &'static [AtomicU32], constant: bool) {
        let (start, bytes) = (address & self.address_bits, size_of_val(words) as u64);
        self.unmap(start, bytes);
        let place = self.allocations.partition_point(|a| a.start < start);
        let allocation = Allocation {
            start,
            bytes,
            constant,
            words: Words::Mapped(words),
            writers: OnceLock::new(),
        };
        self.allocations.insert(place, allocation);
    }

    pub fn unmap(&mut self, address: u64, bytes: u64) {
        let start = address & self.address_bits;
        self.allocations
            .retain(|a| a.start.wrapping_sub(start) >= bytes);
    }

    /// The words from `address` to the end of its allocation.
    pub fn words_from(&self, address: u64) -> Checked<&[AtomicU32]> {
        let Word { allocation, index } = self.cursor().word(address)?;
        Ok(&allocation.words[index..])
    }

    pub fn allocate(&mut self, bytes: u64) -> Result<Address, Error> {
        let start = self.next_address;
        let fits =
            bytes <= MAX_ALLOCATION_BYTES && (start % END_ADDRESS) + bytes + 2 * GAP < END_ADDRESS;
        let len = usize::try_from(bytes.div_ceil(4)).ok().filter(|_| fits);
        let words = len.and_then(|len| bytemuck::try_zeroed_slice_box(len).ok());
        self.allocations.push(Allocation {
            start,
            bytes,
            constant: false,
            words: Words::Owned(words.ok_or(Error::OutOfMemory(bytes))?),
            writers: OnceLock::new(),
        });
        self.next_address = (start + bytes + GAP).next_multiple_of(GAP);
        Ok(Address(start))
    }

    /// Allocates a copy of `bytes` that kernels may only read.
    pub fn allocate_constant(&mut self, bytes: &[u8]) -> Result<Address, Error> {
        let address = self.allocate(bytes.len() as u64)?;
        self.write(address, bytes)?;
        self.allocations
            .last_mut()
            .expect("it was just allocated")
            .constant = true;
        Ok(address)
    }

    /// The same for an argument block, which is padded to its alignment.
    pub fn allocate_arguments(&mut self, bytes: &[u8]) -> Result<Address, Error> {
        let mut block = bytes.to_vec();
        block.resize(bytes.len().next_multiple_of(ARGUMENT_ALIGNMENT), 0);
        self.allocate_constant(&block)
    }

    /// Checks that `bytes` at `address` are inside one allocation.
    pub fn check_range(&self, address: Address, bytes: u64) -> Result<(), Error> {
        self.host_words(address, bytes as usize).map(drop)
    }

    pub fn free(&mut self, address: Address) -> Result<(), Error> {
        let index = self
            .allocations
            .binary_search_by_key(&address.0, |a| a.start);
        self.allocations
            .remove(index.map_err(|_| Error::NotAnAllocation(address))?);
        Ok(())
    }

    pub fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), Error> {
        let mut rest = bytes;
        for (word, part) in self.host_words(address, bytes.len())? {
            let mut value = word.load(Relaxed).to_le_bytes();
            let given = rest
                .split_off(..part.len())
                .expect("the parts add up to the length");
            value[part].copy_from_slice(given);
            word.store(u32::from_le_bytes(value), Relaxed);
        }
        Ok(())
    }

    pub fn read(&self, address: Address, mut bytes: &mut [u8]) -> Result<(), Error> {
        for (word, part) in self.host_words(address, bytes.len())? {
            let wanted = bytes
                .split_off_mut(..part.len())
                .expect("the parts add up to the length");
            wanted.copy_from_slice(&word.load(Relaxed).to_le_bytes()[part]);
        }
        Ok(())
    }

    /// The words that `len` bytes at `address` touch, and which bytes of each.
    fn host_words(
        &self,
        address: Address,
        len: usize,
    ) -> Result<impl Iterator<Item = (&AtomicU32, Range<usize>)>, Error> {
        let (address, bytes) = (Address(address.0 & self.address_bits), len as u64);
        let holds = |a: &&Allocation| (address.0 - a.start).saturating_add(bytes) <= a.bytes;
        let allocation = self.starting_at_or_below(address.0).filter(holds);
        let allocation = allocation.ok_or(Error::OutOfBounds { address, bytes })?;
        let start = (address.0 - allocation.start) as usize;
        let end = start + len;
        Ok((start / 4..end.div_ceil(4)).map(move |index| {
            let part = start.saturating_sub(4 * index)..(end - 4 * index).min(4);
            (&allocation.words[index], part)
        }))
    }

    /// The words of a texture: `bytes` of one writable allocation.
    pub fn words(&self, address: u64, bytes: u64) -> Checked<&[AtomicU32]> {
        let Word { allocation, index } = self.cursor().word(address)?;
        let last = (address & self.address_bits).saturating_add(bytes.max(1) - 1);
        if last - allocation.start >= allocation.bytes {
            return stop(Cause::OutsideAllocations { address: last });
        }
        if allocation.constant {
            return stop(Cause::ReadOnly { address });
        }
        Ok(&allocation.words[index..][..bytes.div_ceil(4) as usize])
    }

    fn starting_at_or_below(&self, address: u64) -> Option<&Allocation> {
        let above = self.allocations.partition_point(|a| a.start <= address);
        self.allocations[..above].last()
    }

    /// Ends a launch, after which all caches are clean.
    pub fn forget_writers(&mut self) {
        for allocation in &mut self.allocations {
            allocation.writers.take();
        }
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor {
            memory: self,
            recent: None,
        }
    }
}

/// Finds words for a kernel. It remembers the last allocation, which the next lane mostly shares.
pub struct Cursor<'a> {
    memory: &'a Memory,
    recent: Option<&'a Allocation>,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn word(&mut self, address: u64) -> Checked<Word<'a>> {
        if !address.is_multiple_of(4) {
            return stop(Cause::Misaligned {
                space: Space::Global,
                address,
                alignment: 4,
            });
        }
        let address = address & self.memory.address_bits;
        let holds = |a: &&Allocation| address.wrapping_sub(a.start) < a.bytes;
        let search = || self.memory.starting_at_or_below(address).filter(holds);
        let Some(allocation) = self.recent.filter(holds).or_else(search) else {
            return stop(Cause::OutsideAllocations { address });
        };
        self.recent = Some(allocation);
        let index = ((address - allocation.start) / 4) as usize;
        Ok(Word { allocation, index })
    }
}

/// One word of an allocation.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    allocation: &'a Allocation,
    index: usize,
}

impl<'a> Word<'a> {
    #[inline]
    pub fn address(self) -> u64 {
        self.allocation.start + 4 * self.index as u64
    }

    #[inline]
    pub fn load(self) -> u32 {
        self.allocation.words[self.index].load(Acquire)
    }

    #[inline]
    pub fn writer(self) -> Option<Writer> {
        let writer = self.allocation.writers.get()?[self.index].load(Relaxed);
        (writer != 0).then_some(Writer(writer))
    }

    /// Notes who is about to write the word, and gives access to it.
    #[inline]
    pub fn written_by(self, writer: Writer) -> Checked<&'a AtomicU32> {
        let Allocation {
            constant,
            words,
            writers,
            ..
        } = self.allocation;
        if *constant {
            return stop(Cause::ReadOnly {
                address: self.address(),
            });
        }
        let writers = writers.get_or_init(|| bytemuck::zeroed_slice_box(words.len()));
        writers[self.index].store(writer.0, Relaxed);
        Ok(&words[self.index])
    }
}

/// Replaces `word` with `change` of it, atomically, and returns the old value.
pub fn update(word: &AtomicU32, change: impl Fn(u32) -> u32) -> u32 {
    let (Ok(old) | Err(old)) = word.fetch_update(SeqCst, SeqCst, |old| Some(change(old)));
    old
}

/// The same for the two words of a 64-bit value. It is atomic only against other calls of this function.
pub fn update_pair([low, high]: [&AtomicU32; 2], change: impl Fn(u64) -> u64) -> u64 {
    static PAIRS: Mutex<()> = Mutex::new(());
    let _held = PAIRS.lock();
    let old = u64::from(low.load(SeqCst)) | u64::from(high.load(SeqCst)) << 32;
    let new = change(old);
    low.store(new as u32, SeqCst);
    high.store((new >> 32) as u32, SeqCst);
    old
}
