//! The facts that a profile's conditions can name. Each is declared once, in the file of its namespace, and
//! the reference in docs/conditions.md is generated from those declarations. Users' profiles depend on the
//! names, so none is ever removed or renamed.

/// Declares facts, each as a description, a signature, a type and a value:
///
/// ```text
/// /// The checkout has that file.
/// "checkout.has('FILE')": Bool = |build, file| Reading::new(build.checkout.has(file)?);
/// ```
///
/// The value is a `Reading`, and `?` makes the fact unknown. `facts, prefix` puts them in a namespace.
macro_rules! facts {
    ($facts:ident $(, $prefix:expr)?; $($(#[doc = $doc:literal])+ $signature:literal: $kind:ident $(($words:expr))?
        = |$build:pat_param $(, $argument:ident)*| $value:expr;)*) => {
        let prefix = String::new() $(+ $prefix + ".")?;
        $($facts.add(prefix.clone() + $signature, $crate::facts::Type::$kind $(($words))?, Box::new(move |$build, arguments| {
            let [$($argument),*] = arguments else { unreachable!("a validated profile gives every argument") };
            $(let $argument = $argument.as_str();)*
            Ok($value)
        }));
        #[cfg(test)]
        $facts.descriptions.push((file!(), concat!($($doc),+)));)*
    };
}

mod cache;
mod checkout;
mod cmakelists;
mod command;
mod compiler;
mod deep;
mod evaluate;
mod gpu_compiler;
mod gpu_driver;
mod gpu_targets;
mod isa;
mod libraries;
mod libstdcxx;
mod machine;
mod options;
mod project;
mod resources;
mod sdk;
mod sdk_library;
mod standard;
mod submodules;
mod target;
#[cfg(test)]
mod tests;
mod tools;
mod trial;
mod unread;
mod visual_studio;

use std::sync::LazyLock;

use crate::base::Known;
use crate::knowledge::profile::condition::Argument;
use crate::knowledge::profile::condition::types::{Signature, Type, Vocabulary};
use crate::model::{Build, Reading};

type Lookup = Box<dyn Fn(&Build, &[Argument]) -> Known<Reading> + Send + Sync>;

/// Reads a fact off a part of the build, once that is known to exist.
trait Read<T>: FnOnce(&T) -> Known<Reading> {}
impl<T, F: FnOnce(&T) -> Known<Reading>> Read<T> for F {}

#[derive(Default)]
struct Facts {
    vocabulary: Vocabulary,
    /// In the order of the vocabulary.
    lookups: Vec<Lookup>,
    #[cfg(test)]
    descriptions: Vec<(&'static str, &'static str)>,
}

static FACTS: LazyLock<Facts> = LazyLock::new(|| {
    let mut facts = Facts::default();
    let requests = [project::declare, options::declare, checkout::declare, cache::declare, command::declare];
    let machines = [cmakelists::declare, machine::declare, target::declare, resources::declare, isa::declare];
    let tools =
        [compiler::declare, visual_studio::declare, tools::declare, trial::declare, libstdcxx::declare];
    let sdks = [gpu_compiler::declare, gpu_targets::declare, sdk::declare, libraries::declare];
    [&requests[..], &machines, &tools, &sdks, &[deep::declare]]
        .concat()
        .iter()
        .for_each(|declare| declare(&mut facts));
    facts
});

impl Facts {
    fn add(&mut self, text: String, result: Type, lookup: Lookup) {
        let name = text.split('(').next().unwrap_or_default().to_owned();
        let earlier = self.vocabulary.insert(name, Signature { text, result });
        assert!(earlier.is_none(), "a fact is declared twice");
        self.lookups.push(lookup);
    }
}

/// The names and types against which profiles are validated.
pub fn vocabulary() -> &'static Vocabulary {
    &FACTS.vocabulary
}

pub use self::gpu_compiler::needs_kernel_trial;
pub use self::resources::is_about_resources;
pub use self::target::run_cpu_has;
