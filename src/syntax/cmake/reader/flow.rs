//! Branches, loops and calls.

use super::*;
use crate::syntax::cmake::required::is_fatally_tested;

impl Reader<'_> {
    pub(super) fn run(&mut self, nodes: &[Node]) -> Ending {
        if self.depth == MAX_DEPTH || self.budget == 0 {
            return self.give_up();
        }
        self.depth += 1;
        let mut ending = NEXT;
        for (index, node) in nodes.iter().enumerate() {
            self.is_tested = is_fatally_tested(&nodes[index..]);
            let (flow, is_sure) = self.step(node);
            if flow != Flow::Next && ending == NEXT && !is_sure {
                // The rest runs only if that did not leave.
                self.variables.enter_doubt();
            }
            if flow != Flow::Next {
                ending =
                    (if ending.0 == Flow::Return { Flow::Return } else { flow }, is_sure && ending == NEXT);
                if is_sure {
                    break;
                }
            }
        }
        if !ending.1 {
            self.variables.leave_doubt();
        }
        self.depth -= 1;
        ending
    }

    pub(super) fn give_up(&mut self) -> Ending {
        self.written.anything = true;
        if !std::mem::replace(&mut self.outline.is_partial, true) || self.outline.opaque.is_empty() {
            self.note_opaque("more commands, or deeper ones, than are followed".into());
        }
        (Flow::Return, false)
    }

    fn step(&mut self, node: &Node) -> Ending {
        let Some(budget) = self.budget.checked_sub(1) else { return self.give_up() };
        (self.budget, self.reading) = (budget, Grounds::default());
        let (command, body) = match node {
            Node::If(branches) => {
                self.enclosing.push(Grounds::default());
                let ending = self.branch(branches);
                self.enclosing.pop();
                return ending;
            }
            Node::Call(command) => return self.call(command),
            Node::Block(command, body) => (command, body),
        };
        self.place.line = command.line;
        let words = self.expand(&command.arguments).into_iter().map(|word| word.text).collect_vec();
        match (command.name.as_str(), words.split_first()) {
            ("foreach", Some((variable, rest))) => self.repeat(variable, rest, body),
            (kind @ ("function" | "macro"), Some((name, parameters))) => {
                let (is_macro, file) = (kind == "macro", self.place.file.clone());
                let definition =
                    Definition { is_macro, parameters: parameters.into(), body: body.clone(), file };
                self.definitions.insert(name.to_lowercase(), definition);
                NEXT
            }
            _ => leaving_loop(self.in_doubt(|reader| reader.run(body))),
        }
    }

    fn branch(&mut self, branches: &[(Command, Vec<Node>)]) -> Ending {
        let (mut ending, mut is_sure) = (NEXT, true);
        let mut branches = branches.iter();
        for (command, body) in branches.by_ref() {
            self.place.line = command.line;
            self.reading = Grounds::default();
            let words = self.expand(&command.arguments);
            let truth = if command.name == "else" { Some(true) } else { self.evaluate(&words) };
            if let Some(grounds) = self.enclosing.last_mut() {
                grounds.names.append(&mut self.reading.names);
                grounds.is_guessed |= self.reading.is_guessed;
            }
            is_sure &= truth.is_some();
            let outcome = match truth {
                Some(false) => {
                    self.pass_over(body);
                    continue;
                }
                _ if is_sure => self.run(body),
                _ => self.in_doubt(|reader| reader.run(body)),
            };
            ending = if outcome.0 == Flow::Next { ending } else { outcome };
            if truth.is_some() {
                break;
            }
        }
        branches.for_each(|(_, body)| self.pass_over(body));
        ending
    }

    /// Notes the files of a branch that is not taken, since other options would reach them.
    fn pass_over(&mut self, body: &[Node]) {
        walk(body, &mut |command| {
            if ["include", "add_subdirectory"].contains(&command.name.as_str())
                && let Some(word) = self.expand(&command.arguments[..command.arguments.len().min(1)]).first()
            {
                let file = self.file_named(&command.name, &word.text);
                self.outline.side_files.extend(file);
            }
        });
    }

    fn repeat(&mut self, variable: &str, words: &[String], body: &[Node]) -> Ending {
        let (mut values, mut are_lists) = (Vec::new(), false);
        match words.first().map(String::as_str) {
            Some("RANGE") => values.push(UNKNOWN.into()),
            Some("IN") => {
                for word in &words[1..] {
                    match word.as_str() {
                        "LISTS" | "ITEMS" => are_lists = word == "LISTS",
                        "ZIP_LISTS" => values.push(UNKNOWN.into()),
                        _ if are_lists => values.extend(items(&self.get(word).unwrap_or_default())),
                        _ => values.push(word.clone()),
                    }
                }
            }
            _ => values = words.into(),
        }
        if values.len() > MAX_ITERATIONS {
            values = vec![UNKNOWN.into()];
        }
        let (mut ending, mut is_sure) = (NEXT, true);
        for value in values {
            let round = |reader: &mut Self| {
                reader.set(variable, &value);
                reader.run(body)
            };
            let (flow, is_taken) =
                if is_sure && known(&value).is_some() { round(self) } else { self.in_doubt(round) };
            if matches!(flow, Flow::Break | Flow::Return) {
                (ending, is_sure) = (if ending.0 == Flow::Return { ending } else { (flow, is_taken) }, false);
                if is_taken {
                    break;
                }
            }
        }
        leaving_loop(ending)
    }

    pub(in crate::syntax::cmake) fn is_defined(&self, command: &str) -> bool {
        self.definitions.contains_key(&command.to_lowercase())
    }

    fn call(&mut self, command: &Command) -> Ending {
        self.place.line = command.line;
        let Some(definition) = self.definitions.get(&command.name).cloned() else {
            return self.built_in_command(command);
        };
        let words = self.expand(&command.arguments).into_iter().map(|word| word.text).collect_vec();
        let mut arguments: HashMap<String, String> =
            definition.parameters.iter().cloned().zip(words.clone()).collect();
        arguments
            .extend(words.iter().enumerate().map(|(index, word)| (format!("ARGV{index}"), word.clone())));
        let (all, extra) = (words.join(";"), words.iter().skip(definition.parameters.len()).join(";"));
        let count = known(&all).map_or(UNKNOWN.into(), |_| words.len().to_string());
        arguments.extend([("ARGC".into(), count), ("ARGN".into(), extra), ("ARGV".into(), all)]);
        if definition.is_macro {
            return self.run_apart(&definition.body, definition.file, arguments);
        }
        self.in_scope(|reader| {
            arguments.iter().for_each(|(name, value)| reader.set(name, value));
            reader.run_apart(&definition.body, definition.file, HashMap::new());
        });
        NEXT
    }
}

fn leaving_loop(ending: Ending) -> Ending {
    if ending.0 == Flow::Return { ending } else { NEXT }
}
