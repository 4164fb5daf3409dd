//! Checks that every name in a profile is declared, so that no rule silently cannot fire.

use std::ops::Range;

use super::condition::types::{
    Parameter, Vocabulary, {self},
};
use super::condition::{Argument, Condition, Expr, Message, is_option_name};
use super::load::explain;
use super::{
    BuildVariable, Cases, Dependency, GpuSpec, Layer, Name, OptionSpec, PathTemplate, Pattern, Piece,
    Profile, Rule, Spanned, TrialSpec,
};
use crate::base::{Error, Result, suggestion};
use crate::knowledge::catalog::{isa, sdks};

/// The built-in files are validated by a test. Another file can only add to what they declare.
pub fn profile(profile: &Profile, vocabulary: &Vocabulary) -> Result<()> {
    let mut layers = profile.layers.iter().filter(|layer| !layer.is_built_in).peekable();
    if layers.peek().is_none() {
        return Ok(());
    }
    layers.try_for_each(|layer| Checker { profile, vocabulary, layer }.file())?;
    super::depth::check(profile)
}

struct Checker<'a> {
    profile: &'a Profile,
    vocabulary: &'a Vocabulary,
    layer: &'a Layer,
}

impl Checker<'_> {
    fn file(&self) -> Result<()> {
        let own = &self.layer.raw;
        if let Some(project) = &own.project
            && project.oldest.is_some() != project.newest.is_some()
        {
            return self.refuse(
                "[project] has only one of `oldest` and `newest`".into(),
                "give both, or neither",
                0..0,
            );
        }
        let choices = own.find.values().chain(own.packages.values()).chain(&own.links).flatten();
        let conditions = (own.languages.values().chain(own.facts.values()))
            .chain(own.features.values().chain(&own.cxx_first).chain(&own.python_module))
            .chain(own.drivers.iter().flat_map(|driver| &driver.when))
            .chain(choices.flat_map(|choice| &choice.get_ref().when));
        conditions.into_iter().try_for_each(|condition| self.condition(condition))?;

        let by_convention = own.conventions.iter().flat_map(|conventions| conventions.endings.values());
        own.options.values().chain(by_convention).try_for_each(|option| self.option(option))?;
        let is_number = |text: String| {
            let number = text.parse::<f64>().ok().filter(|number| *number > 0.0);
            number.map(drop).ok_or(format!("`{text}` is not a number above 0"))
        };
        own.estimates.values().try_for_each(|cases| self.cases(cases, is_number))?;
        own.cases.values().try_for_each(|cases| self.cases(cases, |_| Ok(())))?;
        own.trials.values().try_for_each(|trial| self.trial(trial))?;
        own.gpu.values().try_for_each(|spec| self.gpu(spec))?;
        own.rules.iter().try_for_each(|rule| self.rule(rule))?;
        own.allow
            .iter()
            .chain(own.severity.keys())
            .chain(own.logs.keys())
            .chain(own.symptoms.keys())
            .try_for_each(|code| self.code(code))?;
        own.symptoms.values().try_for_each(|symptom| self.message(&symptom.text))?;
        own.facts.keys().try_for_each(|name| self.definition(name))?;

        let parts = own.searches.values().flat_map(|search| {
            [&search.root, &search.program, &search.header, &search.library, &search.module]
                .into_iter()
                .flatten()
                .chain([&search.packages])
        });
        parts.chain(own.places.values()).flatten().try_for_each(|template| self.path(template))?;
        for choice in own.find.values().flatten() {
            self.declared("search", &choice.get_ref().name, self.profile.searches.keys(), choice.span())?;
        }
        for choice in own.links.iter().flatten() {
            self.declared(
                "SDK",
                &choice.get_ref().name,
                self.profile.find.keys().map(|sdk| &sdk.kind),
                choice.span(),
            )?;
        }
        Ok(())
    }

    fn refuse(&self, fault: String, advice: impl Into<String>, span: Range<usize>) -> Result<()> {
        Err(self.layer.blame(Error::new(fault).help(advice), span))
    }

    fn declared<S: AsRef<str>>(
        &self,
        what: &str,
        name: &str,
        known: impl Iterator<Item = S> + Clone,
        span: Range<usize>,
    ) -> Result<()> {
        if known.clone().any(|known| known.as_ref() == name) {
            return Ok(());
        }
        self.refuse(format!("unknown {what} `{name}`"), suggestion(name, known), span)
    }

    fn need(&self, name: &str, span: Range<usize>) -> Result<()> {
        let needs: Vec<&String> =
            sdks::all().map(|sdk| &sdk.kind).chain(self.profile.trials.keys()).collect();
        self.declared("SDK or trial", name, needs.iter(), span)
    }

    fn code(&self, code: &Name) -> Result<()> {
        let unknown = |advice| self.refuse(format!("unknown finding code `{code}`"), advice, code.span());
        self.profile.check_code(code.get_ref()).or_else(unknown)
    }

    fn option(&self, option: &OptionSpec) -> Result<()> {
        option.conditions().try_for_each(|condition| self.condition(condition))?;
        option.needs.iter().try_for_each(|need| self.need(need.get_ref(), need.span()))
    }

    fn cases(&self, cases: &Spanned<Cases>, test: impl Fn(String) -> Result<(), String>) -> Result<()> {
        cases.get_ref().0.iter().try_for_each(|case| {
            case.when.iter().try_for_each(|when| self.condition(when))?;
            test(case.value.for_cmake())
                .or_else(|fault| self.refuse(fault, "docs/profiles.md describes the key", cases.span()))
        })
    }

    fn trial(&self, trial: &Spanned<TrialSpec>) -> Result<()> {
        let TrialSpec { header, symbol, program, with, .. } = trial.get_ref();
        if header.is_none() && symbol.is_none() && program.is_none() {
            return self.refuse(
                "this trial tries nothing".into(),
                "give it a header, a symbol or a program",
                trial.span(),
            );
        }
        with.iter().try_for_each(|dependency| match dependency {
            Dependency::Sdk(sdk) => {
                self.declared("SDK", &sdk.kind, self.profile.find.keys().map(|sdk| &sdk.kind), trial.span())
            }
            _ => Ok(()),
        })
    }

    fn gpu(&self, spec: &GpuSpec) -> Result<()> {
        for item in spec.targets.iter().flat_map(|list| &list.item) {
            self.cases(item, |pattern| Pattern::try_from(pattern).map(drop))?;
        }
        let conditions = spec
            .standard
            .0
            .iter()
            .flat_map(|case| &case.when)
            .chain(spec.targets.iter().flat_map(|list| &list.when));
        conditions
            .chain(&spec.host_is_cc)
            .chain(&spec.when)
            .try_for_each(|condition| self.condition(condition))?;
        spec.compiler.iter().chain(&spec.hosts).try_for_each(|template| self.path(template))
    }

    fn rule(&self, rule: &Rule) -> Result<()> {
        let code = rule.code.get_ref();
        if code.is_empty() || !code.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
        {
            return self.refuse(
                format!("`{code}` is not a finding code"),
                "write it like `cuda-too-old`",
                rule.code.span(),
            );
        }
        self.condition(&rule.when)?;
        rule.unless.iter().chain(&rule.explains).try_for_each(|code| self.code(code))?;
        let texts = rule.fixes.iter().flat_map(|fix| &fix.text);
        texts.chain([&rule.message]).chain(&rule.symptom).try_for_each(|message| self.message(message))?;
        for name in rule.fixes.iter().flat_map(|fix| fix.set.keys()) {
            self.declared("option", name.get_ref(), self.profile.options.keys(), name.span())?;
        }
        rule.fixes
            .iter()
            .flat_map(|fix| &fix.without)
            .try_for_each(|need| self.need(need.get_ref(), need.span()))
    }

    fn definition(&self, name: &Name) -> Result<()> {
        let text = name.get_ref();
        if self.vocabulary.contains_key(text) || text.contains('.') || is_option_name(text) {
            return self.refuse(
                format!("`{text}` cannot name a fact"),
                "use a new name like `uses_cuda`",
                name.span(),
            );
        }
        Ok(())
    }

    fn condition(&self, condition: &Condition) -> Result<()> {
        self.names(&condition.expr, &condition.span)?;
        self.accept(types::check_truth(&condition.expr, self.vocabulary), &condition.span)
    }

    fn message(&self, message: &Message) -> Result<()> {
        message.parts.iter().try_for_each(|part| {
            self.names(part, &message.span)?;
            self.accept(types::check(part, self.vocabulary), &message.span)
        })
    }

    fn accept<T>(&self, result: Result<T, String>, span: &Range<usize>) -> Result<()> {
        result.map(drop).map_err(|fault| self.layer.blame(explain(&fault), span.clone()))
    }

    fn names(&self, expr: &Expr, span: &Range<usize>) -> Result<()> {
        expr.leaves().into_iter().try_for_each(|leaf| match leaf {
            Expr::Option(name) => self.argument(Parameter::Option, name, span.clone()),
            Expr::Fact { name, arguments } => self.fact(name, arguments, span.clone()),
            _ => Ok(()),
        })
    }

    fn fact(&self, name: &str, arguments: &[Argument], span: Range<usize>) -> Result<()> {
        let Some(signature) = self.vocabulary.get(name) else {
            if arguments.is_empty() && self.profile.facts.contains_key(name) {
                return Ok(());
            }
            let own = self.profile.facts.keys().map(|name| name.get_ref()).chain(self.profile.options.keys());
            return self.refuse(
                format!("unknown fact `{name}`"),
                suggestion(name, own.chain(self.vocabulary.keys())),
                span,
            );
        };
        if !signature.takes(arguments) {
            return self.accept::<()>(Err(format!("`{name}` is written `{}`", signature.text)), &span);
        }
        let sdk = name.split_once('.').and_then(|(kind, _)| sdks::all().find(|sdk| sdk.kind == kind));
        if let Some(sdk) = sdk.filter(|sdk| !self.profile.find.contains_key(sdk)) {
            let advice = format!("extend a profile that has one, or add `{}` under [find]", sdk.kind);
            return self.refuse(format!("this profile has no search for {}", sdk.title), advice, span);
        }
        let mut given = signature.parameters().zip(arguments);
        given.try_for_each(|(parameter, argument)| self.argument(parameter, argument.as_str(), span.clone()))
    }

    fn argument(&self, parameter: Parameter, text: &str, span: Range<usize>) -> Result<()> {
        match parameter {
            Parameter::Option => self.declared("option", text, self.profile.options.keys(), span),
            Parameter::Place => self.declared("place", text, self.profile.places.keys(), span),
            Parameter::Bound => self.declared("bound", text, self.profile.bounds.keys(), span),
            Parameter::Trial => self.declared("trial", text, self.profile.trials.keys(), span),
            Parameter::Need => self.need(text, span),
            Parameter::Regex => self.accept(Pattern::try_from(text.to_owned()), &span),
            Parameter::Sdk => self.accept(sdks::named(text), &span),
            Parameter::Extension => self.accept(isa::named(text), &span),
            Parameter::Extensions => {
                text.split_whitespace().try_for_each(|name| self.accept(isa::named(name), &span))
            }
            Parameter::AnyText => Ok(()),
        }
    }

    fn path(&self, template: &PathTemplate) -> Result<()> {
        template.all_pieces().into_iter().try_for_each(|piece| match piece {
            Piece::Place(name) => {
                self.declared("place", name, self.profile.places.keys(), template.span.clone())
            }
            Piece::Case(name) => {
                self.declared("case", name, self.profile.cases.keys(), template.span.clone())
            }
            Piece::Build(BuildVariable::RootOf(_, Some(name))) => {
                self.declared("search", name, self.profile.searches.keys(), template.span.clone())
            }
            _ => Ok(()),
        })
    }
}
