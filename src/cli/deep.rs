//! The arguments of the deep check, which `check` and `recommend` share.

use std::time::Duration;

use clap::Args;

use crate::base::Result;
use crate::check::inputs::Depth;
use crate::check::launch::launch;
use crate::deep::{self, Budget};
use crate::model::{Build, Observed};

const DEFAULT_SECONDS: u32 = 30;

#[derive(Args)]
pub struct DeepArguments {
    /// Also run the real configure and a sample of the real commands, in a scratch copy
    #[arg(long)]
    deep: bool,

    /// Spend this long on compiles [default: up to 30, and only on the most telling files]
    #[arg(long, value_name = "SECONDS", requires = "deep", value_parser = clap::value_parser!(u32).range(1..))]
    budget: Option<u32>,

    /// Let the project's commands use the network
    #[arg(long, requires = "deep")]
    online: bool,
}

impl DeepArguments {
    pub fn depth(&self) -> Depth {
        if self.deep { Depth::Deep } else { Depth::Quick }
    }

    pub fn observe(&self, build: &Build) -> Result<Observed> {
        let launch = launch(build)?;
        deep::admit(build, launch.as_ref(), self.online)?;
        let time = Duration::from_secs(self.budget.unwrap_or(DEFAULT_SECONDS).into());
        let budget = Budget { time, is_spent_whole: self.budget.is_some() };
        Ok(deep::observe(build, launch.as_ref(), budget, self.online))
    }
}
