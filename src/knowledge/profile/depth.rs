//! Bounds how far a profile's facts, options and places lead through one another.

use std::collections::HashMap;
use std::ops::Range;

use super::condition::{Condition, Expr};
use super::{BuildVariable, Piece, Profile};
use crate::base::{Error, Result};

const MAX_DEPTH: usize = 100;
/// A few lines that each name the last one twice would take years to work out.
const MAX_STEPS: usize = 100_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node<'p> {
    Fact(&'p str),
    Option(&'p str),
    Place(&'p str),
}

/// The nodes that `node` names, and where its definition starts.
fn uses<'p>(profile: &'p Profile, node: Node) -> Option<(Vec<Node<'p>>, Range<usize>)> {
    let conditions: Vec<&Condition> = match node {
        Node::Fact(name) => vec![profile.facts.get(name)?],
        Node::Option(name) => profile.options.get(name)?.conditions().collect(),
        Node::Place(name) => {
            let templates = profile.places.get(name)?;
            let pieces = templates.iter().flat_map(|template| template.all_pieces());
            let places = pieces.filter_map(|piece| match piece {
                Piece::Place(name) => Some(Node::Place(name)),
                Piece::Build(BuildVariable::Cmake) => Some(Node::Place("cmake")),
                _ => None,
            });
            return Some((places.collect(), templates.first()?.span.clone()));
        }
    };
    let named = conditions.iter().flat_map(|when| when.expr.leaves()).filter_map(|leaf| match leaf {
        Expr::Fact { name, .. } if profile.facts.contains_key(name.as_str()) => Some(Node::Fact(name)),
        Expr::Option(name) => Some(Node::Option(name)),
        _ => None,
    });
    Some((named.collect(), conditions.first()?.span.clone()))
}

struct Walk<'p> {
    profile: &'p Profile,
    /// The depth and the steps of each.
    measured: HashMap<Node<'p>, (usize, usize)>,
    path: Vec<Node<'p>>,
}

impl<'p> Walk<'p> {
    fn measure(&mut self, node: Node<'p>) -> Result<(usize, usize), String> {
        if let Some(start) = self.path.iter().position(|other| *other == node) {
            // A cycle through an option ends, since options are memoised.
            let is_endless = !self.path[start..].iter().any(|node| matches!(node, Node::Option(_)));
            let fault = "is defined in terms of itself, or of something that is";
            return if is_endless { Err(fault.into()) } else { Ok((0, 0)) };
        }
        let too_deep = || format!("leads through more than {MAX_DEPTH} others");
        if let Some(known) = self.measured.get(&node) {
            return Ok(*known);
        } else if self.path.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        self.path.push(node);
        let (mut depth, mut steps) = (0, 1);
        for used in uses(self.profile, node).into_iter().flat_map(|(used, _)| used) {
            let (below, more) = self.measure(used)?;
            (depth, steps) = (depth.max(below + 1), steps + more);
        }
        self.path.pop();
        self.measured.insert(node, (depth, steps));
        match (depth > MAX_DEPTH, steps > MAX_STEPS) {
            (true, _) => Err(too_deep()),
            (_, true) => Err(format!("takes more than {MAX_STEPS} steps to work out")),
            _ => Ok((depth, steps)),
        }
    }
}

pub fn check(profile: &Profile) -> Result<()> {
    let mut walk = Walk { profile, measured: HashMap::new(), path: Vec::new() };
    // The user's own files come first, since the fault is most likely theirs.
    for layer in profile.layers.iter().rev() {
        let own = &layer.raw;
        let facts = own.facts.keys().map(|name| Node::Fact(name.get_ref()));
        let options = own.options.keys().map(|name| Node::Option(name));
        let others = options.chain(own.places.keys().map(|name| Node::Place(name)));
        for node @ (Node::Fact(name) | Node::Option(name) | Node::Place(name)) in facts.chain(others) {
            walk.measure(node).map_err(|fault| {
                let span = uses(profile, node).map_or(0..0, |(_, span)| span);
                let error = Error::new(format!("`{name}` {fault}"));
                layer.blame(error.help("shorten the chain, or break the circle"), span)
            })?;
        }
    }
    Ok(())
}
