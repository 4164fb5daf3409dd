//! What one source file or header includes, checks and names.

use super::lexer::{Lexer, Token};
use super::{Condition, Macro, Name};

/// An index into `Outline::branches`; `None` outside every `#if`.
pub type Branch = Option<u32>;

#[derive(Debug)]
pub struct Include {
    pub name: String,
    pub is_quoted: bool,
    /// `#include_next`.
    pub is_next: bool,
    pub branch: Branch,
}

/// Its lists of names are sorted.
#[derive(Debug, Default)]
pub struct Outline {
    /// The condition of each branch of an `#if`, and the branch around it.
    pub branches: Vec<(Condition, Branch)>,
    pub includes: Vec<Include>,
    /// The branches that hold an `#error`.
    pub errors: Vec<Branch>,
    /// The conditions of each `static_assert` that is about a version.
    pub assertions: Vec<Condition>,
    pub macros: Vec<Name>,
    /// The macros that it defines as a number.
    pub numbers: Vec<(Name, i64)>,
    /// The names that its macros mention, which any file that uses one of them may define.
    pub in_macros: Vec<Name>,
    /// The names that it calls as functions.
    pub calls: Vec<Name>,
    /// The names in any other place. It may declare or define those.
    pub mentions: Vec<Name>,
    /// The functions that it declares without a body, and those that it gives one.
    pub prototypes: Vec<Name>,
    pub definitions: Vec<Name>,
    /// The namespaces and classes that it opens or declares.
    pub scopes: Vec<Name>,
    /// The calls again, each with its branch.
    pub calls_by_branch: Vec<(Branch, Name)>,
    /// The names that `is_vendors` picked.
    pub vendor_names: Vec<(Branch, Name)>,
    /// It joins tokens with `##`, so it may define a name that it never spells.
    pub pastes: bool,
    /// It includes a file that a macro names.
    pub has_computed_include: bool,
    /// It imports or exports a C++ module.
    pub uses_modules: bool,
}

/// Is given an identifier, and the namespace before it or else nothing.
pub type Picker<'a> = &'a dyn Fn(&[u8], &[u8]) -> bool;

struct Reader<'a> {
    outline: Outline,
    /// For each open `#if`: its current branch, and the conditions of its branches so far.
    open: Vec<(u32, Vec<Condition>)>,
    is_vendors: Picker<'a>,
    /// The function whose parameters have begun, until a `;` or a body follows.
    function: Option<Name>,
    /// The tokens since `static_assert`, until its `;`.
    assertion: Option<Vec<Token<'a>>>,
}

fn make_set<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
    items.shrink_to_fit();
}

impl Outline {
    pub fn of(text: &[u8], is_vendors: Picker) -> Self {
        let mut reader = Reader {
            outline: Self::default(),
            open: Vec::new(),
            is_vendors,
            function: None,
            assertion: None,
        };
        let (mut lexer, mut line) = (Lexer { rest: text }, Vec::new());
        // The last tokens of the lines before, since a declaration's type may stand on a line of its own.
        let mut earlier = [Token::Mark(b';'); 3];
        while !lexer.rest.is_empty() {
            line.clear();
            while let Some(token) = lexer.next().filter(|token| *token != Token::EndOfLine) {
                line.push(token);
                if let [Token::Mark(b'#'), Token::Word(word @ (b"include" | b"include_next"))] = line[..] {
                    reader.include(lexer.header_name(), word == b"include_next");
                }
            }
            match &line[..] {
                [Token::Mark(b'#'), Token::Word(directive), rest @ ..] => reader.directive(directive, rest),
                _ => reader.code(&line, &mut earlier),
            }
        }
        let mut outline = reader.outline;
        let Self {
            macros,
            in_macros,
            calls,
            mentions,
            prototypes,
            definitions,
            scopes,
            calls_by_branch,
            vendor_names,
            ..
        } = &mut outline;
        [macros, in_macros, calls, mentions, prototypes, definitions, scopes].into_iter().for_each(make_set);
        [calls_by_branch, vendor_names].into_iter().for_each(make_set);
        outline
    }

    /// Whether the preprocessor takes `branch`.
    pub fn takes(&self, mut branch: Branch, lookup: &impl Fn(Name) -> Macro) -> Option<bool> {
        let mut result = Some(true);
        while let Some((condition, outer)) = branch.map(|index| &self.branches[index as usize]) {
            match condition.holds(lookup) {
                Some(false) => return Some(false),
                holds => result = holds.and(result),
            }
            branch = *outer;
        }
        result
    }

    /// The macros that its conditions read.
    pub fn tested(&self) -> impl Iterator<Item = Name> {
        self.branches.iter().flat_map(|(condition, _)| condition.names())
    }

    pub fn condition(&self, branch: u32) -> &Condition {
        &self.branches[branch as usize].0
    }

    pub fn mentions(&self, name: Name) -> bool {
        self.mentions.binary_search(&name).is_ok()
    }

    pub fn names(&self, name: Name) -> bool {
        self.mentions(name) || self.calls.binary_search(&name).is_ok()
    }
}

impl<'a> Reader<'a> {
    fn branch(&self) -> Branch {
        self.open.last().map(|(branch, _)| *branch)
    }

    fn include(&mut self, header: Option<(&[u8], bool)>, is_next: bool) {
        let branch = self.branch();
        self.outline.has_computed_include |= header.is_none();
        self.outline.includes.extend(header.map(|(name, is_quoted)| Include {
            name: String::from_utf8_lossy(name).into(),
            is_quoted,
            is_next,
            branch,
        }));
    }

    /// Opens a branch that is taken if `condition` holds and none of the `earlier` ones does.
    fn open(&mut self, condition: Condition, mut earlier: Vec<Condition>) {
        /// Keeps a long chain of `#elif` from taking quadratic room.
        const MOST_EARLIER: usize = 16;
        let failed = earlier.iter().take(MOST_EARLIER).cloned().map(Condition::negated);
        let unread = (earlier.len() > MOST_EARLIER).then(|| Condition::Unknown(Vec::new()));
        let all = failed.chain(unread).chain([condition.clone()]).collect();
        self.outline.branches.push((Condition::All(all), self.branch()));
        earlier.push(condition);
        self.open.push((self.outline.branches.len() as u32 - 1, earlier));
    }

    fn directive(&mut self, name: &[u8], rest: &[Token<'a>]) {
        match (name, rest) {
            (b"if", _) => self.open(Condition::parse(rest), Vec::new()),
            (b"ifdef", [Token::Word(name), ..]) => self.open(Condition::Defined(Name::of(name)), Vec::new()),
            (b"ifndef", [Token::Word(name), ..]) => {
                self.open(Condition::Defined(Name::of(name)).negated(), Vec::new())
            }
            (b"elif" | b"else", _) => {
                let earlier = self.open.pop().unwrap_or_default().1;
                self.open(
                    if name == b"else" { Condition::Number(1) } else { Condition::parse(rest) },
                    earlier,
                );
            }
            (b"endif", _) => drop(self.open.pop()),
            (b"error", _) => self.outline.errors.push(self.branch()),
            (b"define", [Token::Word(name), ..]) => {
                self.define(Name::of(name));
                if let Condition::Number(number) =
                    Condition::parse(rest.get(1..rest.len().min(4)).unwrap_or_default())
                {
                    self.outline.numbers.extend((rest.len() <= 4).then_some((Name::of(name), number)));
                }
                self.outline.pastes |= rest.windows(2).any(|pair| pair == [Token::Mark(b'#'); 2]);
                let own_name = self.outline.mentions.len();
                self.code(rest, &mut [Token::Word(b"define"); 3]);
                self.outline.in_macros.extend_from_slice(&self.outline.mentions[own_name + 1..]);
            }
            _ => {}
        }
    }

    fn define(&mut self, name: Name) {
        // The usual guard, `#ifndef X` and then `#define X`, is taken the first time that the file is read.
        if self.outline.macros.is_empty()
            && let [(Condition::All(guard), _)] = &mut self.outline.branches[..]
            && matches!(&guard[..], [Condition::Not(tested)] if tested.names() == [name])
        {
            guard.clear();
        }
        self.outline.macros.push(name);
    }

    /// Keeps the condition of each `static_assert` that is about a version.
    fn follow_assertion(&mut self, token: Token<'a>) {
        let is_version = |word: &[u8]| {
            [&b"VERSION"[..], b"MAJOR", b"MINOR"]
                .iter()
                .any(|part| memchr::memmem::find(word, part).is_some())
        };
        match (token, &mut self.assertion) {
            (Token::Word(b"static_assert" | b"_Static_assert"), _) => self.assertion = Some(Vec::new()),
            (Token::Mark(b';'), Some(_)) => {
                let tokens = self.assertion.take().unwrap_or_default();
                if let [Token::Mark(b'('), inner @ .., Token::Mark(b')')] = &tokens[..]
                    && inner.iter().any(|token| matches!(token, Token::Word(word) if is_version(word)))
                {
                    let condition =
                        inner.split(|token| *token == Token::Mark(b',')).next().unwrap_or_default();
                    self.outline.assertions.push(Condition::parse(condition));
                }
            }
            (_, Some(tokens)) => tokens.push(token),
            (_, None) => {}
        }
    }

    fn code(&mut self, line: &[Token<'a>], earlier: &mut [Token<'a>; 3]) {
        use Token::{Mark, Word};
        line.iter().for_each(|token| self.follow_assertion(*token));
        let (branch, outline) = (self.branch(), &mut self.outline);
        let mut is_in_expression = false;
        outline.uses_modules |= matches!(
            line,
            [Word(b"export"), Word(b"module"), ..]
                | [Word(b"import" | b"module"), Word(_) | Mark(b'<' | b';' | b':'), ..]
        ) && line.last() == Some(&Mark(b';'));
        for (index, token) in line.iter().enumerate() {
            if let Word(word) = *token {
                let name = Name::of(word);
                let follows_type = match earlier {
                    [.., Word(b"return" | b"else" | b"throw")]
                    | [_, Mark(b'-'), Mark(b'>')]
                    | [_, Mark(b'&'), Mark(b'&')] => false,
                    [.., Mark(b'*' | b'&' | b'>' | b')' | b']' | b'~')] => !is_in_expression,
                    [.., last] => matches!(last, Word(_)),
                };
                // What follows `::` may be the definition of a member.
                let scope = if let [Word(scope), Mark(b':'), Mark(b':')] = *earlier { scope } else { &[] };
                let is_call = line.get(index + 1) == Some(&Mark(b'(')) && !follows_type && scope.is_empty();
                if is_call {
                    outline.calls.push(name)
                } else {
                    outline.mentions.push(name)
                }
                if !is_call && line.get(index + 1) == Some(&Mark(b'(')) && !is_in_expression {
                    self.function = self
                        .function
                        .filter(|_| word == b"noexcept" || word.starts_with(b"__"))
                        .or(Some(name));
                }
                // Names with two underscores are mostly built into the compiler.
                outline
                    .calls_by_branch
                    .extend((is_call && !word.starts_with(b"__")).then_some((branch, name)));
                if matches!(earlier[2], Word(b"namespace" | b"class" | b"struct"))
                    && earlier[1] != Word(b"using")
                {
                    outline.scopes.push(name);
                }
                if (self.is_vendors)(word, scope) {
                    outline.vendor_names.push((branch, name));
                }
            }
            match token {
                Mark(b';') => outline.prototypes.extend(self.function.take()),
                Mark(b'{') => outline.definitions.extend(self.function.take()),
                _ => {}
            }
            is_in_expression = match token {
                Mark(b'=') | Word(b"return" | b"if") => true,
                Mark(b';' | b'{' | b'}') => false,
                _ => is_in_expression,
            };
            *earlier = [earlier[1], earlier[2], *token];
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn outline(text: &str) -> Outline {
        Outline::of(text.as_bytes(), &|name, scope| name.starts_with(b"cudnn") || scope == b"thrust")
    }

    #[test]
    fn an_include_counts_as_far_as_its_conditions_are_known() {
        let outline = outline(
            "\u{FEFF}#ifndef G\r\n#define G\n#include <a.h> // #include <no.h>\n/*\n#include <no.h> */\n\
             #if defined(_WIN32) || (V < 12 && !defined X)\n#include \"b.h\"\n#elif F(1)\n# include <c.h>\n\
             #else\n#error don't\n#endif\nauto s = R\"x(\n#include <no.h>\n)x\";\n#endif",
        );
        let lookup = |name| if name == Name::of("V") { Macro::with_value("12L") } else { Macro::Undefined };
        let taken = outline.includes.iter().map(|one| (&*one.name, outline.takes(one.branch, &lookup)));
        assert_eq!(taken.collect_vec(), [("a.h", Some(true)), ("b.h", Some(false)), ("c.h", None)]);
        assert_eq!(outline.errors.len(), 1);
    }

    #[test]
    fn a_call_is_told_from_what_may_be_a_definition() {
        let outline = outline(
            "namespace n { int\nf(int x) { return g(x) + p->h(cudnnOld(\"i(\"), thrust::j); } }\n\
             WRAP(k)\nstatic_assert(\nZ_VERSION == 2, \"old\");\n#define N (3)\n#define P(x) x ## _\n",
        );
        let mentioned = ["f", "g", "h", "i", "k"].map(|name| outline.mentions(Name::of(name)));
        assert_eq!(mentioned, [true, false, false, false, true]);
        assert_eq!(
            outline.vendor_names,
            ["cudnnOld", "j"].map(|name| (None, Name::of(name))).into_iter().sorted().collect_vec()
        );
        assert_eq!((outline.scopes, outline.numbers), (vec![Name::of("n")], vec![(Name::of("N"), 3)]));
        assert_eq!(outline.assertions[0].holds(&|_| Macro::with_value("3")), Some(false));
        assert_eq!(outline.definitions, [Name::of("f")]);
        assert!(outline.pastes && !outline.uses_modules);
    }
}
