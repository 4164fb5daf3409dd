//! Generates CMake projects from all the constructs that the reader models, and some that it does not.

use fastrand::Rng;

pub const VARIABLES: [&str; 5] = ["A", "B", "C", "D", "E"];
const VALUES: [&str; 38] = [
    "ON",
    "OFF",
    "0",
    "1",
    "2",
    "yes",
    "n",
    "x-NOTFOUND",
    "\"\"",
    "A",
    "B",
    "C",
    "a",
    "abc",
    "90a",
    "80",
    "3.1",
    "3.10.2",
    "1.0-2",
    "0x10",
    "1e3",
    "0.0",
    "\"a;b\"",
    "\"a;;b\"",
    "\";\"",
    "\"a b\"",
    "\"[a;b]\"",
    "a\\;b",
    "[=[${A}]=]",
    "\"\\${B}\"",
    "\"@A@\"",
    "/a/b.c",
    "/a/../b/",
    "rel/x",
    "\"<a{2}\"",
    "\"A\"",
    "\"AND\"",
    "\" a \"",
];
const EXPRESSIONS: [&str; 12] = [
    "^a",
    "b$",
    "\"^(a|abc)$\"",
    "\"\\\\<\"",
    "\"a{2}\"",
    "\"\\\\d\"",
    "[0-9]+",
    "\"^[^;]*$\"",
    "\"[]a-]\"",
    "\"a.b\"",
    "\"^$\"",
    "\"O?N\"",
];
const COMPARISONS: [&str; 9] = [
    "STREQUAL",
    "STRLESS",
    "EQUAL",
    "LESS",
    "GREATER_EQUAL",
    "GREATER",
    "VERSION_LESS",
    "VERSION_EQUAL",
    "VERSION_GREATER_EQUAL",
];
/// Each is close to a fault that CMake finds only when the command runs, or is one under some policies.
const ODD_COMMANDS: [&str; 12] = [
    "set(X \"$ENV{a(b)}\")",
    "set(X \"\\${A\")",
    "set(X \"${A$B}\" \"$<a:{b}>\")",
    "set(X \"${A}}\" $(MAKE))",
    "set(X \"\\0\")",
    "set(X \"${A\")",
    "set(X \"$A{b}\")",
    "if(${A} STREQUAL ${B})\nendif()",
    "if(NOT ${B} EQUAL 1 OR C)\nendif()",
    "if(${C} MATCHES a)\nendif()",
    "if(COMMAND never)\nnever()\nendif()",
    "if(NOT DEFINED ${D} AND (${HIDDEN}))\nendif()",
];
const POLICIES: [&str; 5] = ["CMP0054", "CMP0077", "CMP0124", "CMP0126", "CMP0077"];

pub struct Program {
    /// The top file includes `end.cmake` last, which is not among these.
    pub files: Vec<(String, String)>,
    pub arguments: Vec<String>,
}

/// What the statement at hand may use.
#[derive(Clone, Copy, Default)]
struct Place {
    depth: usize,
    is_in_loop: bool,
    is_in_call: bool,
    can_return: bool,
}

struct Generator {
    random: Rng,
    files: Vec<(String, String)>,
    commands: Vec<String>,
    includes: Vec<String>,
    takes_old_policies: bool,
    can_propagate: bool,
}

/// CMake 4 refuses the policies of releases before 3.5.
pub fn generate(seed: u64, is_cmake_4: bool) -> Program {
    let mut random = Rng::with_seed(seed);
    let minimums = ["3.5", "3.10", "3.13", "3.20", "3.22", "3.25", "3.10...3.25", "2.8.12", "3.0"];
    let minimum = minimums[random.usize(..if is_cmake_4 { 7 } else { 9 })];
    let (takes_old_policies, can_propagate) = (!is_cmake_4, minimum.ends_with("3.25"));
    let mut own = Generator {
        random,
        files: Vec::new(),
        commands: Vec::new(),
        includes: Vec::new(),
        takes_old_policies,
        can_propagate,
    };
    let mut arguments = Vec::new();
    for name in VARIABLES {
        if own.random.u8(..4) == 0 {
            arguments.push(format!(
                "-D{name}{}={}",
                own.one_of(&["", "", ":BOOL", ":STRING"]),
                own.one_of(&["ON", "OFF", "a", "90a", ""])
            ));
        }
    }
    if own.random.u8(..10) == 0 {
        let body = own.block(Place { depth: 2, ..Place::default() });
        own.files.push(("injected.cmake".into(), body));
        arguments.push("-DCMAKE_PROJECT_INCLUDE=injected.cmake".into());
        (own.commands, own.includes) = Default::default();
    }
    let body: String = (0..4).map(|_| own.block(Place::default())).collect();
    // U and V are known only to CMake. HIDDEN is set by code that the reader does not follow.
    let start = "cmake_policy(SET CMP0057 NEW)\ninclude(CMakeDependentOption)\nmath(EXPR U \"0\")\nmath(EXPR V \"1\")\nstring(REGEX REPLACE x \";\" L axb)\n";
    let hidden = own.one_of(&["", "", "find_package(Hidden PATHS ${CMAKE_SOURCE_DIR})\n"]);
    own.files.push(("HiddenConfig.cmake".into(), "set(HIDDEN ON)\n".into()));
    let top = format!(
        "cmake_minimum_required(VERSION {minimum})\nproject(p NONE)\n{start}{hidden}{body}include(end.cmake)\n"
    );
    own.files.push(("CMakeLists.txt".into(), top));
    Program { files: own.files, arguments }
}

impl Generator {
    fn one_of(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn name(&mut self) -> &'static str {
        self.one_of(&VARIABLES)
    }

    fn value(&mut self, place: Place) -> String {
        match self.random.u8(..14) {
            0 | 1 => format!("${{{}}}", self.name()),
            2 | 3 => format!("\"${{{}}}\"", self.name()),
            4 => format!("\"${{{}}}${{{}}}\"", self.name(), self.name()),
            5 => self
                .one_of(&[
                    "${U}",
                    "${L}",
                    "\"${V}\"",
                    "\"$ENV{PROBE}\"",
                    "\"$CACHE{A}\"",
                    "${CMAKE_VERSION}",
                    "${HIDDEN}",
                ])
                .into(),
            6 | 7 if place.is_in_call => {
                self.one_of(&["${P}", "\"${P}\"", "${ARGN}", "${ARGC}", "\"${ARGV1}\"", "\"${ARGV}\""]).into()
            }
            _ => self.one_of(&VALUES).into(),
        }
    }

    fn values(&mut self, place: Place) -> String {
        (0..self.random.usize(..3)).map(|_| self.value(place) + " ").collect()
    }

    /// One word, whatever the variables hold.
    fn operand(&mut self) -> String {
        match self.random.u8(..8) {
            0..=2 => self.name().into(),
            3 => format!("\"${{{}}}\"", self.name()),
            4 => self.one_of(&["U", "V", "CMAKE_VERSION", "UNIX", "HIDDEN", "NEVER_SET"]).into(),
            _ => self.one_of(&VALUES).into(),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        match self.random.u8(..if depth < 2 { 12 } else { 8 }) {
            0 | 1 => self.operand(),
            2 => format!("NOT {}", self.operand()),
            3 | 4 => format!("{} {} {}", self.operand(), self.one_of(&COMPARISONS), self.operand()),
            5 => format!("{} MATCHES {}", self.operand(), self.one_of(&EXPRESSIONS)),
            6 => format!("{} IN_LIST {}", self.operand(), self.name()),
            7 => {
                let tests = [
                    "DEFINED A",
                    "DEFINED B",
                    "NOT DEFINED C",
                    "DEFINED CACHE{A}",
                    "DEFINED ENV{PROBE}",
                    "COMMAND f0",
                    "POLICY CMP0126",
                ];
                self.one_of(&tests).into()
            }
            8 => format!("NOT ({})", self.condition(depth + 1)),
            _ => format!(
                "{} {} {}",
                self.condition(depth + 1),
                self.one_of(&["AND", "OR"]),
                self.condition(depth + 1)
            ),
        }
    }

    fn block(&mut self, place: Place) -> String {
        let place = Place { depth: place.depth + 1, ..place };
        (0..self.random.usize(1..4)).map(|_| if place.depth < 4 && self.random.u8(..5) < 2 { self.compound(place) } else { self.simple(place) } + "\n").collect()
    }

    fn simple(&mut self, place: Place) -> String {
        let (name, other, value, values) = (self.name(), self.name(), self.value(place), self.values(place));
        match self.random.u8(..31) {
            0..=4 => format!("set({name} {value})"),
            5 => format!("set({name} {values})"),
            6 => format!(
                "set({name} {value} CACHE {} \"\"{})",
                self.one_of(&["STRING", "BOOL", "PATH", "INTERNAL"]),
                self.one_of(&["", " FORCE"])
            ),
            7 => format!("set({name} {values}PARENT_SCOPE)"),
            8 => format!("unset({name} {})", self.one_of(&["", "", "CACHE", "PARENT_SCOPE"])),
            9 | 10 => format!("option({name} \"\" {})", self.one_of(&["", "ON", "OFF", "2"])),
            11 => format!(
                "cmake_dependent_option({name} \"\" ON \"{other};{}\" OFF)",
                self.one_of(&["UNIX", "NOT A", "B OR C", "V", "(A OR B) AND C"])
            ),
            12 | 13 => format!("list({} {name} {values})", self.one_of(&["APPEND", "APPEND", "PREPEND"])),
            14 => format!("list(FIND {other} \"{}\" {name})", self.one_of(&["a", "b", "", "ON"])),
            15 => format!(
                "list({})",
                self.one_of(&["REMOVE_DUPLICATES A", "INSERT B 0 x", "LENGTH A B", "REVERSE C"])
            ),
            16 => {
                format!("string({} \"${{{other}}}\" {name})", self.one_of(&["TOUPPER", "TOLOWER", "STRIP"]))
            }
            17 => format!("string(APPEND {name} {values})"),
            18 => format!(
                "string(REPLACE {} {name} \"${{{other}}}\")",
                self.one_of(&["a \";\"", "\";\" \"\"", "ON OFF"])
            ),
            19 => format!(
                "get_filename_component({name} \"${{{other}}}\" {})",
                self.one_of(&["NAME", "DIRECTORY", "ABSOLUTE", "EXT"])
            ),
            20 => self.one_of(&["set(ENV{PROBE} \"${A}\")", "unset(ENV{PROBE})", "set(ENV{PROBE} x)"]).into(),
            21 => {
                format!("if(DEFINED CACHE{{{name}}})\nset_property(CACHE {name} PROPERTY VALUE z)\nendif()")
            }
            22 => {
                let policy = self.one_of(&POLICIES[usize::from(!self.takes_old_policies)..]);
                format!("cmake_policy(SET {policy} {})", self.one_of(&["OLD", "NEW"]))
            }
            23 if place.is_in_loop => {
                format!("if({})\n{}()\nendif()", self.condition(1), self.one_of(&["break", "continue"]))
            }
            24 if place.can_return => {
                let what = if self.can_propagate && self.random.bool() {
                    format!("PROPAGATE {name}")
                } else {
                    String::new()
                };
                format!("if({})\nreturn({what})\nendif()", self.condition(1))
            }
            25 => self
                .one_of(&[
                    "find_program(A sh)",
                    "find_path(B never.h)",
                    "cmake_language(EVAL CODE \"set(C e)\")",
                    "math(EXPR D \"2\")",
                ])
                .into(),
            26 if !self.includes.is_empty() => format!(
                "include(${{CMAKE_SOURCE_DIR}}/{})",
                self.includes[self.random.usize(..self.includes.len())]
            ),
            27 => self.one_of(&ODD_COMMANDS).into(),
            _ if !self.commands.is_empty() => {
                format!("{}({other} {values})", self.commands[self.random.usize(..self.commands.len())])
            }
            _ => format!("set({name} {value})"),
        }
    }

    fn compound(&mut self, place: Place) -> String {
        let (in_loop, number) = (Place { is_in_loop: true, ..place }, self.random.u32(..));
        let apart = Place { depth: place.depth, can_return: true, ..Place::default() };
        match self.random.u8(..16) {
            0..=2 => format!("if({})\n{}endif()", self.condition(0), self.block(place)),
            3 | 4 => format!(
                "if({})\n{}else()\n{}endif()",
                self.condition(0),
                self.block(place),
                self.block(place)
            ),
            5 => format!(
                "if({})\n{}elseif({})\n{}endif()",
                self.condition(0),
                self.block(place),
                self.condition(0),
                self.block(place)
            ),
            6 => format!(
                "foreach({} {})\n{}endforeach()",
                self.name(),
                self.values(place),
                self.block(in_loop)
            ),
            7 => {
                let over = self.one_of(&[
                    "IN LISTS A",
                    "IN LISTS B L",
                    "IN ITEMS a \"\"",
                    "RANGE 2",
                    "IN ZIP_LISTS A B",
                    "E IN ZIP_LISTS A L",
                ]);
                format!("foreach({} {over})\n{}endforeach()", self.name(), self.block(in_loop))
            }
            8 => format!(
                "set(W{number} \"\")\nwhile(NOT W{number} STREQUAL \"xx\")\nstring(APPEND W{number} x)\n{}endwhile()",
                self.block(in_loop)
            ),
            9 => format!(
                "block({})\n{}endblock()",
                self.one_of(&["", "PROPAGATE A", "SCOPE_FOR POLICIES", "SCOPE_FOR VARIABLES"]),
                self.block(place)
            ),
            10..=12 if place.depth == 1 => {
                let kind = self.one_of(&["function", "macro"]);
                let body = self.block(Place { is_in_call: true, can_return: kind == "function", ..apart });
                let result = self.one_of(&["", "set(${P} r)\n", "set(${P} \"${ARGN}\" PARENT_SCOPE)\n"]);
                self.commands.push(format!("f{}", self.commands.len()));
                let definition = format!("{kind}(f{} P)\n{body}{result}end{kind}()", self.commands.len() - 1);
                match self.random.u8(..5) {
                    0 => format!(
                        "if({})\n{definition}\nelse()\nmacro(f{})\nendmacro()\nendif()",
                        self.condition(1),
                        self.commands.len() - 1
                    ),
                    _ => definition,
                }
            }
            13 => {
                let guard = self.one_of(&[
                    "",
                    "include_guard()\n",
                    "include_guard(GLOBAL)\n",
                    "include_guard(DIRECTORY)\n",
                ]);
                let (name, body) = (format!("i{number}.cmake"), self.block(apart));
                self.files.push((name.clone(), guard.to_owned() + &body));
                self.includes.push(name.clone());
                format!("include(${{CMAKE_SOURCE_DIR}}/{name} {})", self.one_of(&["", "", "NO_POLICY_SCOPE"]))
            }
            14 if !place.is_in_loop && !place.can_return && !place.is_in_call => {
                let body = self.block(apart);
                self.files.push((format!("d{number}/CMakeLists.txt"), body));
                format!("add_subdirectory(d{number})")
            }
            _ => format!(
                "cmake_policy(PUSH)\n{}\ncmake_policy(POP)",
                self.simple(Place { depth: place.depth, ..Place::default() })
            ),
        }
    }
}
