//! Three-valued evaluation of conditions, keeping the evidence for the result.

use camino::Utf8Path;

use super::FACTS;
use crate::base::pattern::is_match;
use crate::base::{Comparison, Known, Span, Unknown};
use crate::knowledge::profile::BuildVariable;
use crate::knowledge::profile::condition::Expr;
use crate::knowledge::profile::condition::types::Scale;
use crate::model::{Build, Candidate, Evaluate, Reading, Tool};

impl Evaluate for Build {
    fn evaluate(&self, expr: &Expr) -> Known<Reading> {
        match expr {
            Expr::Bool(truth) => Ok(Reading::new(*truth)),
            Expr::Text(text) => Ok(Reading::new(text.as_str())),
            Expr::Option(name) => {
                let option = self.options.get(name)?;
                Ok(Reading::new(option.setting.as_ref().map(|setting| setting.value.as_str()))
                    .because(option.evidence.clone()))
            }
            Expr::Fact { name, arguments } => match FACTS.vocabulary.get_index_of(name) {
                Some(index) => FACTS.lookups[index](self, arguments),
                None => self.evaluate(&self.profile.facts[name.as_str()].expr),
            },
            Expr::Not(operand) => {
                let operand = self.evaluate(operand)?;
                Ok(Reading::new(!operand.is_true()).supported_by(operand))
            }
            Expr::All(operands) => first_that_is(self, false, operands),
            Expr::Any(operands) => first_that_is(self, true, operands),
            Expr::Matches(operand, pattern) => {
                let operand = self.evaluate(operand)?;
                Ok(Reading::new(is_match(&operand.text(), &pattern.0)?).supported_by(operand))
            }
            Expr::Compare(comparison, sides) => compare(self, *comparison, sides),
        }
    }

    fn expand(&self, variable: &BuildVariable) -> Known<Vec<Candidate>> {
        Ok(match variable {
            BuildVariable::Compilers => {
                let compilers = self.toolchain.usable_compilers()?;
                let folders = compilers.iter().filter_map(|one| Utf8Path::new(&one.command[0]).parent());
                folders.map(|folder| Candidate::via("the C or C++ compiler's folder", folder)).collect()
            }
            BuildVariable::Cmake => {
                Vec::from_iter(self.tools.find(Tool::Cmake)?.map(|hit| Candidate::plain(hit.path)))
            }
            BuildVariable::StudioCuda => Vec::from_iter(self.visual_studio.cuda()?),
            BuildVariable::Multiarch => self.target.multiarch()?.iter().map(Candidate::plain).collect(),
            BuildVariable::RootOf(sdk, search) => {
                let selections = self.sdks.selections(sdk)?;
                let named = selections.iter().filter(|selection| Some(&selection.name) == search.as_ref());
                let root = named.chain(selections.first()).find_map(|selection| selection.root.as_ref());
                Vec::from_iter(
                    root.map(|root| Candidate::via(&format!("the {} root", sdk.title), &root.path)),
                )
            }
        })
    }
}

fn compare(build: &Build, comparison: Comparison, sides: &[Expr; 2]) -> Known<Reading> {
    let (scale, unequal) = (Scale::of(comparison, sides, &FACTS.vocabulary), Ok(Reading::new(false)));
    if scale == Scale::Text {
        let (left, right) = (build.evaluate(&sides[0])?, build.evaluate(&sides[1])?);
        return Ok(Reading::new(comparison.accepts(left.text().cmp(&right.text())))
            .supported_by(left)
            .supported_by(right));
    }
    // The bound goes first: if there is none, the other side need not be looked up.
    let right = build.evaluate(&sides[1])?;
    let Some(bound) = right.span() else { return unequal };
    let left = build.evaluate(&sides[0])?;
    let Some(span) = left.span() else { return unequal };
    let truth = match (scale, left.number(), right.number()) {
        (Scale::Numbers, Some(left), Some(right)) => comparison.accepts(left.total_cmp(&right)),
        _ => span.compare(comparison, &bound).ok_or_else(|| undecided(build, &span, &bound))?,
    };
    Ok(Reading::new(truth).supported_by(left).supported_by(right))
}

fn undecided(build: &Build, span: &Span, bound: &Span) -> Unknown {
    if bound.exact().is_none() || build.release.as_ref().is_some_and(|release| release.span == *span) {
        return build.release_in_doubt();
    }
    Unknown(format!("version {span} is not precise enough to compare with {bound}"))
}

/// One `decisive` operand settles the result even if others are unknown, and is its whole evidence.
fn first_that_is(build: &Build, decisive: bool, operands: &[Expr]) -> Known<Reading> {
    let mut otherwise = Ok(Reading::new(!decisive));
    for operand in operands {
        match build.evaluate(operand) {
            Ok(reading) if reading.is_true() == decisive => {
                return Ok(Reading::new(decisive).supported_by(reading));
            }
            reading => otherwise = otherwise.and_then(|all| Ok(all.supported_by(reading?))),
        }
    }
    otherwise
}
