//! What the real build would do with a request: its options, compilers, SDKs and libraries.
//! Everything is worked out on demand, since options and searches depend on each other.

pub mod arguments;
mod build_folder;
mod changes;
mod cmakelists;
mod compiler_facts;
mod compilers;
mod dependencies;
mod evaluate;
mod facts;
mod flags;
mod generator;
mod given;
mod gpu_compilers;
mod gpu_targets;
pub mod installs;
mod isa;
mod lacking;
mod linking;
mod option_facts;
mod options;
mod pairing;
mod paths;
mod resources;
mod rivals;
mod runtime;
mod scripts;
mod sdk_facts;
mod sdk_files;
mod search;
mod target;
mod tools;
mod trials;
mod unread;
mod visual_studio;

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use camino::Utf8PathBuf;
use indexmap::IndexMap;

pub use self::compilers::ChosenCompiler;
pub use self::evaluate::Reading;
use self::linking::Link;
use self::options::Effective;
use self::scripts::Toolchain;
pub use self::search::Selection;
use super::checkout::{Basis, Checkout, Release};
use super::request::Request;
use crate::base::error::{Error, Known, Result, Unknown};
use crate::base::language::Language;
use crate::base::setting::Setting;
use crate::base::text::suggestion;
use crate::base::version::Range;
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::condition::Condition;
use crate::knowledge::profile::condition::fact::Tool;
use crate::knowledge::profile::{Choice, Driver, Profile, Spanned};
use crate::machine::Machine;
use crate::syntax::cmake::mentions::Mentions;
use crate::syntax::cmake::outline::Outline;

pub struct Build<'a> {
    pub profile: &'a Profile,
    pub checkout: &'a Checkout,
    pub machine: &'a Machine,
    pub release: Option<Release>,
    pub request: Request,
    pub driver_name: String,
    pub driver: Driver,
    known: Memos,
}

#[derive(Default)]
struct Memos {
    options: Memo<String, Effective>,
    compilers: Memo<Language, Option<ChosenCompiler>>,
    tools: Memo<Tool, Option<paths::Hit>>,
    selections: Memo<&'static Sdk, Vec<Selection>>,
    needing: Memo<String, Vec<String>>,
    cache: Memo<(), IndexMap<String, Setting>>,
    toolchain: Memo<(), Toolchain>,
    outline: Memo<(), Outline>,
    prefixes: Memo<(), IndexMap<Utf8PathBuf, Vec<String>>>,
    link: Memo<(), Option<Rc<Link>>>,
    mentions: Memo<bool, Mentions>,
}

impl<'a> Build<'a> {
    pub fn new(
        profile: &'a Profile,
        checkout: &'a Checkout,
        machine: &'a Machine,
        release: Option<Release>,
        request: Request,
    ) -> Result<Self> {
        let undriven = Self {
            profile,
            checkout,
            machine,
            release,
            request,
            driver_name: "cmake".into(),
            driver: Driver::default(),
            known: Memos::default(),
        };
        let (driver_name, driver) = undriven.choose_driver()?;
        Ok(Self { driver_name, driver, ..undriven.with_request(undriven.request.clone()) })
    }

    /// The same project and machine, with nothing worked out yet.
    pub fn with_request(&self, request: Request) -> Self {
        Self {
            request,
            release: self.release.clone(),
            driver_name: self.driver_name.clone(),
            driver: self.driver.clone(),
            known: Memos::default(),
            ..*self
        }
    }

    fn choose_driver(&self) -> Result<(String, Driver)> {
        let possible = |driver: &&Driver| {
            self.in_releases(&driver.releases) != Ok(false)
                && driver.when.iter().all(|when| self.holds(when) == Ok(true))
        };
        let drivers = self.profile.content.drivers.iter().filter(possible);
        let mut named =
            drivers.flat_map(|driver| driver.names.iter().map(move |name| (name.clone(), driver.clone())));
        let Some(asked) = &self.request.driver else {
            return Ok(named.next().unwrap_or((self.driver_name.clone(), Driver::default())));
        };
        named.clone().find(|(name, _)| name.eq_ignore_ascii_case(asked)).ok_or_else(|| {
            let release =
                self.release.as_ref().map(|release| format!(" {}", release.span)).unwrap_or_default();
            Error::new(format!("the profile {}{release} has no driver `{asked}`", self.profile.name))
                .help(suggestion(asked, named.map(|(name, _)| name)))
        })
    }

    /// Whether a condition that a profile may leave out holds.
    fn holds_if_given(&self, condition: &Option<Condition>) -> Known<bool> {
        condition.as_ref().map_or(Ok(false), |condition| self.holds(condition))
    }

    pub fn in_releases(&self, range: &Range) -> Known<bool> {
        match &self.release {
            _ if range.is_open() => Ok(true),
            Some(release) => range.contains(&release.span).ok_or_else(|| self.release_in_doubt()),
            None => Err(self.release_in_doubt()),
        }
    }

    fn release_in_doubt(&self) -> Unknown {
        if let Some(Release { span, basis: Basis::Given }) = &self.release {
            return Unknown(format!(
                "release {span} is not precise enough; give --project-version another number"
            ));
        }
        let known = self.release.as_ref().map(|release| format!(" (known only to be {})", release.span));
        Unknown(format!("it depends on the release{}; pass --project-version", known.unwrap_or_default()))
    }

    /// The names of the choices that count in this build.
    fn chosen<'c>(&self, choices: impl IntoIterator<Item = &'c Spanned<Choice>>) -> Known<Vec<&'c str>> {
        let mut names = Vec::new();
        for choice in choices.into_iter().map(|choice| choice.get_ref()) {
            let counts = match self.in_releases(&choice.releases) {
                Ok(false) => false,
                in_releases => {
                    choice.when.as_ref().map_or(Ok(true), |when| self.holds(when))? && in_releases?
                }
            };
            names.extend(counts.then_some(choice.name.as_str()));
        }
        Ok(names)
    }
}

/// Works a value out once, and notices one that depends on itself.
struct Memo<K, V>(RefCell<HashMap<K, Known<Rc<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Clone + Eq + Hash, V> Memo<K, V> {
    fn get(&self, key: K, what: &str, work: impl FnOnce() -> Known<V>) -> Known<Rc<V>> {
        if let Some(known) = self.0.borrow().get(&key) {
            return known.clone();
        }
        self.0
            .borrow_mut()
            .insert(key.clone(), Err(Unknown(format!("in this profile {what} depends on itself"))));
        let value = work().map(Rc::new);
        self.0.borrow_mut().insert(key, value.clone());
        value
    }

    fn peek(&self, key: &K) -> Option<Rc<V>> {
        self.0.borrow().get(key)?.clone().ok()
    }
}
