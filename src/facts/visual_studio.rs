//! `visual_studio.`: its instances, and the one that the build takes.

use super::Facts;
use crate::base::Evidence;
use crate::model::{Reading, Studio};

pub fn declare(facts: &mut Facts) {
    facts! { facts, "visual_studio";
        /// Some instance has the C++ tools.
        "installed": Bool = |build| {
            let studios = build.studios.all()?;
            Reading::new(!studios.is_empty()).because(studios.iter().map(evidence))
        };
        /// The generator is one of Visual Studio's.
        "generates": Bool = |build| Reading::new(build.visual_studio.generates()?);
        /// The instance and the toolset that the build takes exist.
        "found": Bool = |build| {
            Reading::new(build.visual_studio.msvc()?.is_some()).because(build.studios.all()?.iter().map(evidence))
        };
        /// That instance has CUDA's MSBuild files, or `-T cuda` names a toolkit's own.
        "has_cuda": Bool = |build| match build.visual_studio.instance()? {
            Some(studio) => Reading::new(build.visual_studio.has_cuda(&studio)?).because([evidence(&studio)]),
            None => Reading::new(false),
        };
    }
}

fn evidence(studio: &Studio) -> Evidence {
    Evidence::new(format!("Visual Studio {}", studio.major), studio.root.as_str())
}
