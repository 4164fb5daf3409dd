//! What a configure that passed did with the user's options.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use super::origins::Origins;
use crate::base::{Evidence, Setting, is_true, switch_state};
use crate::machine::Outcome;
use crate::model::{Fault, FaultKind, Observed, ObservedOptions};
use crate::syntax::cmake::trace::{Entry, Stack};
use crate::syntax::diagnostics::cmake::{Message, messages};
use crate::syntax::diagnostics::fixed;

/// What has become of an option that the user switched on.
#[derive(Default)]
struct History {
    /// The project read it before any command could have switched it off.
    was_tested: bool,
    /// Some command may have switched it off, if only for one folder.
    was_touched: bool,
    switched_off: Option<SwitchOff>,
}

struct SwitchOff {
    stack: Vec<Entry>,
    was_tested_before: bool,
    is_tested_after: bool,
}

#[derive(Default)]
struct Follower {
    histories: IndexMap<String, History>,
    /// The commands whose variables end with them.
    scopes: HashSet<String>,
    /// The messages in which the project says that it does without something.
    notices: Vec<Vec<Entry>>,
}

/// `observed` gains the options and their faults only if the configure has passed.
pub fn observe(Outcome { output, succeeded, .. }: &Outcome, origins: &Origins, observed: &mut Observed) {
    let messages = messages(output);
    let given = origins.given().map(|(name, setting)| (name.to_owned(), setting));
    let asked: IndexMap<_, _> = given.filter(|(_, set)| switch_state(&set.value) == Some(true)).collect();
    let histories = asked.keys().map(|name| (name.clone(), History::default())).collect();
    let mut follower =
        Follower { histories, scopes: ["add_subdirectory".into()].into(), ..Follower::default() };
    origins.visit_trace(|stack| follower.follow(stack, origins));
    let tested = follower.histories.iter().filter(|(_, history)| history.was_tested);
    observed.tested = tested.map(|(name, _)| name.clone()).collect();
    if !succeeded {
        return;
    }

    let is_off_in_cache = |name: &str| origins.cached(name).is_some_and(|value| !is_true(value));
    let ends_off =
        |(name, history): &(&String, &History)| history.switched_off.is_some() || is_off_in_cache(name);
    let (off, on): (Vec<_>, Vec<_>) = follower.histories.iter().partition(ends_off);
    let mut faults =
        off.iter().map(|(name, history)| switched_off(name, &asked[*name], history, origins)).collect_vec();
    for notice in
        follower.notices.iter().filter(|stack| stack.last().is_some_and(|entry| origins.is_own(entry)))
    {
        let Some(fault) = dropped_feature(notice, &asked, origins) else { continue };
        match faults
            .iter_mut()
            .find(|known| known.place == fault.place && fault.is_proven || known.subject == fault.subject)
        {
            Some(known) if known.kind == FaultKind::OptionOff => {
                known.evidence.push(Evidence::new("it says", fault.subject))
            }
            Some(_) => {}
            None => faults.push(fault),
        }
    }
    faults.extend(messages.iter().filter_map(Message::dropped_link_item).unique().map(|folder| {
        let source = origins.source_of(folder.trim_end_matches('/'));
        let name = source
            .as_ref()
            .and_then(|source| source.subject.split_once('='))
            .map_or("a target", |(name, _)| name);
        Fault { is_proven: false, ..Fault::new(FaultKind::LinkItem, folder, name) }.because(source.clone())
    }));
    let kept = on.into_iter().filter(|(_, history)| history.was_tested).map(|(name, _)| name.clone());
    let reset = faults.iter().filter(|fault| fault.kind == FaultKind::OptionOff && !fault.is_proven);
    let kept = kept.chain(reset.map(|fault| fault.subject.clone()));
    let unused = messages.iter().flat_map(Message::unused_variables).collect();
    observed.options = Some(ObservedOptions { unused, kept: kept.collect() });
    observed.faults = faults;
}

impl Follower {
    fn follow(&mut self, stack: &Stack, origins: &Origins) {
        let text = stack.text();
        let is_notice = fixed!(r#"(?i-u)disabl|off\b|without|not |falling back|ignor|unable"#);
        if stack.is("function") {
            self.scopes.extend(stack.top().arguments.first().map(|name| name.to_lowercase()));
        } else if stack.is("message") && is_notice.is_match(text) {
            self.notices.push(stack.entries());
        }
        for (name, history) in self.histories.iter_mut().filter(|(name, _)| text.contains(*name)) {
            history.follow(name, stack, &self.scopes, origins);
        }
    }
}

impl History {
    fn follow(&mut self, name: &str, stack: &Stack, scopes: &HashSet<String>, origins: &Origins) {
        let entry = stack.top();
        let (is_own, Entry { name: command, arguments, .. }) = (origins.is_own(&entry), entry);
        let has = |word: &str| arguments.iter().any(|argument| argument == word);
        let is_about_it = arguments.first().is_some_and(|first| first == name);
        match &*command {
            "if" | "elseif" if has(name) && is_own => {
                self.was_tested |= !self.was_touched;
                self.switched_off.iter_mut().for_each(|off| off.is_tested_after = true);
            }
            // Under an old policy, a declaration brings back the cached value.
            "option" if is_about_it => self.switched_off = None,
            "set" if is_about_it && has("CACHE") && !has("FORCE") && !has("INTERNAL") => {
                self.switched_off = None
            }
            "set" | "unset" if is_about_it && (command == "set" || has("CACHE")) => {
                let (stack, is_on) = (
                    stack.entries(),
                    command == "set" && arguments.get(1).is_some_and(|value| is_true(value)),
                );
                let depth = stack.iter().filter(|entry| scopes.contains(&entry.name)).count();
                self.was_touched |= !is_on;
                if is_on {
                    self.switched_off = None;
                } else if has("CACHE") || depth == usize::from(has("PARENT_SCOPE")) {
                    self.switched_off =
                        Some(SwitchOff { stack, was_tested_before: self.was_tested, is_tested_after: false });
                }
            }
            _ => {}
        }
    }
}

/// A project may also use an option and then reset it, for a bundled project or for the next configure. So it
/// is lost for certain only if it was never read while it was on, or if its own branch goes on to test
/// something else and gives up.
fn switched_off(name: &str, asked: &Setting, history: &History, origins: &Origins) -> Fault {
    let is_lost = |off: &SwitchOff| {
        let own = off.stack.iter().filter(|entry| origins.is_own(entry));
        let conditions = own.flat_map(|entry| origins.conditions(entry)).collect_vec();
        let depends_on_another = conditions.last().is_some_and(|words| *words != [name]);
        match off.was_tested_before {
            true => depends_on_another && conditions.iter().flatten().any(|word| word == name),
            false => depends_on_another || off.is_tested_after,
        }
    };
    let is_cmakes = name.starts_with("CMAKE_") || ["BUILD_SHARED_LIBS", "BUILD_TESTING"].contains(&name);
    let stack = history.switched_off.as_ref().map_or(&[][..], |off| &off.stack);
    let options = origins.options(stack).into_iter().map(|(name, setting)| setting.evidence(&name));
    let is_proven = !is_cmakes && history.switched_off.as_ref().is_some_and(is_lost);
    let fault = Fault { is_proven, ..Fault::new(FaultKind::OptionOff, name, name) };
    fault.because([asked.evidence(name)]).because(origins.location("switched off at", stack)).because(options)
}

/// It counts as proven if it is about an option that the user asked for, which is then its place.
fn dropped_feature(stack: &[Entry], asked: &IndexMap<String, Setting>, origins: &Origins) -> Option<Fault> {
    let (mode, words) = stack.last()?.arguments.split_first()?;
    let is_warning = mode == "WARNING";
    let text = if is_warning || mode == "STATUS" { words.concat() } else { mode.clone() + &words.concat() };
    let drops = fixed!(
        r"(?i)\bdisabling\b|will be (disabled|ignored|turned off)|(turn|switch)ing .*\boff\b|(building|continuing|compiling) without|(will not|won't) be (built|used|enabled|available)|not (found|available|supported).*(disabl|ignor|without)"
    );
    let lacks = fixed!(r"(?i)not found|(could not|couldn't|unable to|cannot) find|\bdisabled\b|falling back");
    let says_so = drops.is_match(&text) || is_warning && lacks.is_match(&text);
    if !says_so {
        return None;
    }
    // An option that adds a whole folder has little to do with each remark in that folder.
    let start = stack
        .iter()
        .rposition(|entry| entry.name == "add_subdirectory" && !is_warning)
        .map_or(0, |at| at + 1);
    let around = origins.options(&stack[start..]).into_iter().map(|(name, _)| name);
    let named = asked.keys().filter(|name| text.contains(*name)).cloned();
    let option = named.chain(around).find_map(|name| asked.get_key_value(&name));
    let fault = Fault::new(FaultKind::FeatureDropped, &text, option.map_or("", |(name, _)| name));
    let fault = fault
        .because(option.map(|(name, setting)| setting.evidence(name)))
        .because(origins.location("said at", stack));
    (option.is_some() || is_warning).then_some(Fault { is_proven: option.is_some(), ..fault })
}
