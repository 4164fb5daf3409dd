//! The files that `recommend` writes.

use std::process::Command;

use crate::Desk;

const PYTORCH: &str = "--profile pytorch --project-version 2.6 -DUSE_CUDA=0 -DUSE_ROCM=0 -DUSE_FBGEMM=0 --allow cmake-not-found --allow cmake-too-new --allow cmake-too-old --allow python-too-old";

#[test]
fn values_come_back_unchanged_through_sh() {
    let value = "a b 'c' \"d\" $HOME `e`;\\ \n# f";
    let desk = Desk::new().env("TORCH_CUDA_ARCH_LIST", value);
    let define = shlex::try_quote(&format!("-DOTHER={value}")).unwrap().into_owned();
    desk.run(&format!("recommend {PYTORCH} -DUSE_CUDNN=1 {define} -o flags.sh"))
        .is(0, &["USE_CUDNN is not as you asked", "exports OTHER"]);
    desk.run(&format!("recommend {define} -o plain.sh")).is(0, &[]);
    let script = r#". ./flags.sh; printf '%s|' "$TORCH_CUDA_ARCH_LIST" "$USE_CUDNN" "$OTHER"; . ./plain.sh; printf '%s|' "$@""#;
    let output = Command::new("sh").args(["-c", script]).current_dir(desk.path("")).output().unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{value}|OFF|{value}|-DOTHER={value}|"));
}

#[test]
fn the_format_follows_the_file_and_then_the_project() {
    let desk = Desk::new();
    desk.run(&format!("recommend {PYTORCH}")).is(0, &["export USE_CUDA=0"]);
    desk.run("recommend -DNAME=on").is(0, &[r#"set(NAME "on" CACHE BOOL "" FORCE)"#]);
    desk.run(&format!("recommend {PYTORCH} -o flags.cmake")).is(0, &[]);
    assert!(desk.read("flags.cmake").contains(r#"set(USE_CUDA "0" CACHE BOOL "" FORCE)"#));
    assert_eq!(desk.run(&format!("recommend {PYTORCH} --format json")).json()["kind"], "recommend");
}

#[test]
fn only_its_own_files_are_overwritten() {
    let desk = Desk::new();
    desk.write("flags.cmake", "# mine\n");
    desk.run("recommend -o flags.cmake").is(2, &["--force"]);
    assert_eq!(desk.read("flags.cmake"), "# mine\n");
    for line in ["-o flags.cmake --force", "-o flags.cmake", "-o flags.json", "-o flags.json"] {
        desk.run(&format!("recommend {line}")).is(0, &[]);
    }
}

#[test]
fn nothing_is_written_when_nothing_works() {
    let desk = Desk::new();
    desk.run("recommend -DCMAKE_CXX_COMPILER=none -o flags.cmake")
        .is(1, &["compiler-not-found", "nothing was written"]);
    assert!(!desk.path("flags.cmake").exists());
}
