//! Random compute shaders whose answers WGSL defines exactly, compared across compilers.

mod compare;
mod generate;
mod reduce;
mod statements;
mod tree;
mod types;
mod values;
#[cfg(feature = "vulkan")]
mod vulkan;

use std::mem::discriminant;

use hotshade::Key;

pub use self::compare::{Configuration, Failure, Runner, compare};
pub use self::generate::{Program, generate};
#[cfg(feature = "vulkan")]
pub use self::vulkan::Vulkan;

/// A file test starts with this and a hash of its output.
const ANSWER: &str = "// answer: ";

/// A program, and what it is run on.
pub struct Trial<'a> {
    program: Program,
    configurations: Vec<Configuration>,
    witness: Option<&'a dyn Runner>,
}

impl<'a> Trial<'a> {
    /// The `witness` takes part if the program's answer does not depend on the size of a subgroup.
    pub fn new(seed: u64, witness: Option<&'a dyn Runner>) -> Self {
        let program = generate(seed);
        Self {
            witness: witness.filter(|_| program.is_portable),
            configurations: Configuration::sample(seed),
            program,
        }
    }

    /// Whether the witness takes part.
    pub fn has_witness(&self) -> bool {
        self.witness.is_some()
    }

    fn runners(&self) -> Vec<&dyn Runner> {
        Vec::from_iter(
            self.witness
                .into_iter()
                .chain(runners(&self.configurations)),
        )
    }

    /// Compiles and runs it in every way.
    pub fn run(&self) -> Result<(), Failure> {
        compare(&self.program.tree.to_string(), &self.runners()).map(drop)
    }

    /// The text of a file test: the least program that fails in the same way.
    pub fn reduce(&self, failure: &Failure) -> String {
        let all = self.runners();
        let involved = match *failure {
            Failure::Invalid(_) => return self.program.tree.to_string(),
            Failure::Stopped(index, _) => vec![all[index]],
            Failure::Differs(index, _) => vec![all[0], all[index]],
        };
        let fails = |text: &str| {
            compare(text, &involved).is_err_and(|new| discriminant(&new) == discriminant(failure))
        };
        let text = reduce::reduce(self.program.tree.clone(), fails).to_string();
        let answer = match self.witness {
            Some(witness) => compare(&text, &[witness]).ok(),
            None => commonest_answer(&text),
        };
        let answer = answer.map_or("unknown".to_owned(), |answer| Key::of(&answer).to_string());
        let failure = compare(&text, &involved)
            .err()
            .map(|failure| failure.to_string());
        let failure = failure.unwrap_or_default().replace('\n', "\n// ");
        format!("{ANSWER}{answer}\n// {failure}\n{text}")
    }
}

fn runners(configurations: &[Configuration]) -> impl Iterator<Item = &dyn Runner> {
    configurations.iter().map(|runner| runner as &dyn Runner)
}

fn commonest_answer(text: &str) -> Option<Vec<u8>> {
    let all = Configuration::all();
    let answers = Vec::from_iter(runners(&all).filter_map(|one| compare(text, &[one]).ok()));
    let count = |answer: &&Vec<u8>| answers.iter().filter(|other| other == answer).count();
    answers.iter().max_by_key(count).cloned()
}

/// Checks that a file test gives its answer in every configuration.
pub fn check_file(text: &str) -> Result<(), String> {
    let all = Configuration::all();
    let answer = compare(text, &Vec::from_iter(runners(&all)));
    let answer = Key::of(&answer.map_err(|failure| failure.to_string())?);
    match text.starts_with(&format!("{ANSWER}{answer}")) {
        true => Ok(()),
        false => Err(format!(
            "every configuration answers {answer}, which is not the file's"
        )),
    }
}
