//! The languages that a build compiles.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub enum Language {
    #[serde(rename = "c")]
    C,
    #[serde(rename = "c++")]
    Cxx,
    #[serde(rename = "cuda")]
    Cuda,
    #[serde(rename = "hip")]
    Hip,
}

impl Language {
    pub const HOST: [Self; 2] = [Self::C, Self::Cxx];
    pub const GPU: [Self; 2] = [Self::Cuda, Self::Hip];

    pub fn title(self) -> &'static str {
        ["C", "C++", "CUDA", "HIP"][self as usize]
    }

    /// The name of the language's compiler in facts and under the JSON key `selected`.
    pub fn key(self) -> &'static str {
        ["cc", "cxx", "nvcc", "hipcc"][self as usize]
    }
}
