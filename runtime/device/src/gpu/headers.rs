//! Has a C compiler compare our declarations with a vendor's header.

use std::path::Path;
use std::process::Command;

use super::Api;
use super::driver::*;

pub struct Signature {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    pub result: &'static str,
}

/// C source, which compiles only if all that it claims holds.
pub struct Header(String);

impl Header {
    /// With the claims about all that the vendors have in common, given their names for it.
    pub fn new(api: Api, include: &str, types: [&str; 8], constants: [&str; 5]) -> Self {
        macro_rules! sized {
            ($($type:ty),*) => { [$((stringify!($type), size_of::<$type>())),*] };
        }
        let mut header = Self(format!("{include}\n"));
        let ours = sized!(
            Status,
            DeviceHandle,
            DevicePointer,
            Module,
            Function,
            Event,
            Stream,
            Source
        );
        for ((ours, size), theirs) in ours.into_iter().zip(types) {
            header.alias(ours, theirs, size);
        }
        let ([arguments, size], last) = (LAUNCH_KEYS, library(api).last_launch_key);
        let values = [
            SUCCESS as usize,
            OUT_OF_MEMORY as usize,
            arguments,
            size,
            last,
        ];
        for (name, value) in constants.into_iter().zip(values) {
            header.claim(&format!("(size_t){name} == {value}"));
        }
        header.calls(&Common::signatures(api as usize));
        header.calls(&[Signature {
            name: library(api).version_call.0,
            parameters: &["*mut c_int"],
            result: "Status",
        }]);
        header
    }

    pub fn claim(&mut self, claim: &str) {
        self.0 += &format!("_Static_assert({claim}, \"{claim}\");\n");
    }

    pub fn alias(&mut self, ours: &str, theirs: &str, size: usize) {
        self.0 += &format!("typedef {theirs} {ours};\n");
        self.claim(&format!("sizeof({ours}) == {size}"));
    }

    pub fn layout(&mut self, name: &str, size: usize, offsets: &[(&str, usize)]) {
        self.claim(&format!("sizeof({name}) == {size}"));
        for (field, offset) in offsets {
            self.claim(&format!("__builtin_offsetof({name}, {field}) == {offset}"));
        }
    }

    pub fn calls(&mut self, signatures: &[Signature]) {
        for Signature {
            name,
            parameters,
            result,
        } in signatures
        {
            // A header renames each call that has a newer version.
            self.0 += &format!("#ifdef {name}\n#error {name} is outdated\n#endif\n");
            let parameters = Vec::from_iter(parameters.iter().copied().map(in_c)).join(", ");
            self.claim(&format!(
                "__builtin_types_compatible_p(__typeof__({name}), {}({parameters}))",
                in_c(result)
            ));
        }
    }

    pub fn check(self, include: &Path) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, self.0).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-fsyntax-only", "-xc", "-I"])
            .args([include, file.path()]);
        let output = cc.output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

fn in_c(rust: &str) -> String {
    if let Some(pointee) = rust.strip_prefix("*mut ") {
        format!("{} *", in_c(pointee))
    } else if let Some(pointee) = rust.strip_prefix("*const ") {
        format!("{} const *", in_c(pointee))
    } else {
        rust.replace("c_u", "unsigned ")
            .replace("c_", "")
            .replace("usize", "size_t")
            .replace("f32", "float")
    }
}
