//! Joins the parts of the model for one request.

use std::ops::Deref;
use std::rc::{Rc, Weak};

use super::{
    Apple, ChosenDriver, CmakeCache, CmakeLists, Configure, Context, Environment, Finder, Flags, Generators,
    GpuCompilers, GpuTargets, Inputs, Installs, Jobs, Linker, Memo, Options, PathSearch, Project, Release,
    Request, RunGpus, Sdks, Settings, Studios, Target, Toolchain, Tools, Variables, VisualStudio,
};
use crate::base::{Change, Result};
use crate::machine::Secrets;

/// Declares `Build` from lines of the form `field: Type { the parts that it uses } [its memos];`.
/// A part can use only those above it.
macro_rules! wire {
    ($cx:ident; $($field:ident: $part:ident { $($uses:ident),* } $([$($memo:ident),*])?;)*) => {
        pub struct Build {
            $cx: Rc<Context>,
            $(pub $field: Rc<$part>,)*
        }

        fn join(context: Context) -> Rc<Build> {
            Rc::new_cyclic(|build: &Weak<Build>| {
                let $cx = Rc::new(Context { build: build.clone(), ..context });
                $(let $field = Rc::new($part { $($uses: $uses.clone(),)* $($($memo: Memo::default(),)*)? });)*
                Build { $cx, $($field),* }
            })
        }
    };
}

wire! {
    cx;
    project: Project { cx };
    environment: Environment { cx };
    paths: PathSearch { cx, environment };
    tools: Tools { cx, project, environment, paths } [chosen, vocabulary];
    cache: CmakeCache { cx, project } [entries];
    settings: Settings { cx, project, environment, tools, cache } [toolchain_file];
    flags: Flags { cx, settings };
    studios: Studios { cx, paths };
    generators: Generators { cx, paths, tools, settings, studios };
    visual_studio: VisualStudio { cx, project, environment, paths, tools, settings, studios, generators };
    apple: Apple { cx, project, environment, paths, tools, settings };
    toolchain: Toolchain { cx, environment, paths, cache, settings, flags, generators, visual_studio, apple } [compilers];
    target: Target { cx, settings, apple, toolchain } [identity];
    finder: Finder { cx, environment, paths, settings };
    cmakelists: CmakeLists { cx, project, settings, target } [outline, mentions];
    options: Options { cx, cache, settings, cmakelists } [values, needing];
    installs: Installs { cx, paths } [prefixes];
    sdks: Sdks { cx, paths, settings, target, installs } [selections];
    configure: Configure { cx, settings, toolchain, finder, cmakelists, sdks } [outline];
    gpu_compilers: GpuCompilers { cx, environment, paths, settings, flags, visual_studio, toolchain, cmakelists, installs, sdks };
    run_gpus: RunGpus { cx, environment };
    gpu_targets: GpuTargets { cx, environment, settings, options, sdks, gpu_compilers, run_gpus };
    linker: Linker { cx, environment, paths, settings, flags, toolchain, target, options, sdks } [link];
    jobs: Jobs { cx, environment, flags, generators, gpu_targets };
}

impl Deref for Build {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.cx
    }
}

impl Build {
    pub fn new(inputs: Rc<Inputs>, release: Option<Release>, request: Request) -> Result<Rc<Self>> {
        // The conditions that choose the driver are evaluated as if CMake were run directly.
        let (driver, build) = (ChosenDriver::plain_cmake(), Weak::<Self>::new());
        let direct = join(Context {
            inputs,
            release,
            request,
            driver,
            observed: None,
            fault: None,
            steering: Rc::default(),
            build,
        });
        let driver = ChosenDriver::choose(&direct)?;
        Ok(direct.with(|cx| cx.driver = driver))
    }

    /// A variant of this build, with nothing worked out yet.
    pub fn with(&self, change: impl FnOnce(&mut Context)) -> Rc<Self> {
        let mut context = Context::clone(self);
        change(&mut context);
        join(context)
    }

    /// `environment` is buildprobe's own.
    pub fn secrets(&self, environment: impl Iterator<Item = (String, String)>) -> Secrets {
        let exported = self
            .request
            .environment
            .iter()
            .filter_map(|(name, variable)| Some((name.clone(), variable.value.clone()?)));
        let (Variables { defines, stored, .. }, cached) =
            (&self.request.variables, self.cache.entries().unwrap_or_default());
        let defined =
            defines.iter().chain(stored).chain(&*cached).map(|(name, set)| (name.clone(), set.value.clone()));
        Secrets::among(environment, exported.chain(defined))
    }

    pub fn with_request(&self, request: Request) -> Rc<Self> {
        self.with(|cx| cx.request = request)
    }

    pub fn with_changes<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Rc<Self> {
        self.with_request(self.request.with(changes))
    }
}
