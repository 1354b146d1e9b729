//! Checks that ptxas gets the whole shader: a front end that lost a binding would drop all the
//! work that leads to it.

use anyhow::{Result, ensure};
use hotshade_benches::Entry;
use hotshade_isa::cubin::KernelEntry;
use naga::AddressSpace;
use naga::valid::GlobalUse;

/// The PTX must load the address of as many writable buffers as the shader writes.
pub fn check_ptx(entry: &Entry, cuda: &str, ptx: &str) -> Result<()> {
    let uses = entry.info.get_entry_point(0);
    let written = entry
        .module
        .global_variables
        .iter()
        .filter(|&(handle, global)| {
            let writes = uses[handle].intersects(GlobalUse::WRITE | GlobalUse::ATOMIC);
            writes && matches!(global.space, AddressSpace::Storage { .. })
        });
    let (written, reached) = (written.count(), writable_buffers_reached(cuda, ptx));
    ensure!(
        reached >= written,
        "the shader writes {written} buffers, but its PTX reaches {reached}"
    );
    let stores = ["st.global", "atom.global", "red.global"]
        .iter()
        .any(|store| ptx.contains(store));
    ensure!(
        written == 0 || stores,
        "the shader writes a buffer, but its PTX does not"
    );
    Ok(())
}

/// ptxas's kernel must share memory and wait at barriers if ours does.
pub fn check_kernel(theirs: &KernelEntry, ours: &KernelEntry) -> Result<()> {
    ensure!(
        theirs.barriers > 0 || ours.barriers == 0,
        "ptxas's kernel has lost its barriers"
    );
    ensure!(
        theirs.shared_bytes > 0 || ours.shared_bytes == 0,
        "ptxas's kernel has lost its workgroup memory"
    );
    Ok(())
}

/// Slang gathers the bindings in a constant struct: a buffer is an address and a length, and a
/// uniform block an address.
fn writable_buffers_reached(cuda: &str, ptx: &str) -> usize {
    let from_struct = cuda
        .lines()
        .skip_while(|line| !line.starts_with("struct GlobalParams"));
    let (mut offset, mut reached) = (0, 0);
    for field in from_struct.skip(2).take_while(|line| *line != "};") {
        let operand = match offset {
            0 => "[SLANG_globalParams]".to_owned(),
            _ => format!("[SLANG_globalParams+{offset}]"),
        };
        reached += usize::from(field.contains("RWByteAddressBuffer ") && ptx.contains(&operand));
        offset += if field.contains('*') { 8 } else { 16 };
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_writable_buffers_address_counts() {
        let cuda = "struct GlobalParams_0\n{\n Config* config;\n ByteAddressBuffer input;\n \
                    RWByteAddressBuffer a;\n RWByteAddressBuffer b;\n};";
        let reached = |ptx| writable_buffers_reached(cuda, ptx);
        assert_eq!(reached("[SLANG_globalParams] [SLANG_globalParams+8]"), 0);
        assert_eq!(
            reached("[SLANG_globalParams+24] [SLANG_globalParams+48]"),
            1
        );
        assert_eq!(
            reached("[SLANG_globalParams+24] [SLANG_globalParams+40]"),
            2
        );
    }
}
