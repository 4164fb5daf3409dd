//! Whether the user's switches make a difference to the project's conditions.

use super::expand::Word;
use super::state::State;

/// `given` are the user's variables that the condition has read.
pub fn note_condition(state: &mut State, words: &[Word], given: &[String], is_false: bool) {
    // A condition with no NOT that is false with a switch on would be false with it off too.
    let is_idle = is_false && words.iter().all(|word| word.value != *"NOT");
    let joins = |word: Option<&Word>| word.is_none_or(|word| word.value.is_any_of(&["AND", "OR", "(", ")"]));
    let is_operand = |at: usize| joins(words[..at].last()) && joins(words.get(at + 1));
    let operands = words.iter().enumerate().filter(|(at, _)| is_idle && is_operand(*at));
    let idle: Vec<_> = operands.filter_map(|(_, word)| word.value.known()).collect();
    for name in idle
        .iter()
        .filter(|name| state.outline.declared.contains_key(**name) || given.iter().any(|own| own == *name))
    {
        state.outline.is_decisive.entry(name.to_string()).or_insert(false);
    }
    let decisive = given.iter().filter(|name| !idle.contains(&name.as_str()));
    state.outline.is_decisive.extend(decisive.map(|name| (name.clone(), true)));
}
