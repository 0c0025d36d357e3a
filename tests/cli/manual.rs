//! Shell completions and man pages.

use crate::common::Scratch;

#[test]
fn bash_completes_commands_and_options() {
    let complete = |words: &str| {
        let call =
            r#"_itemcf itemcf "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo ${COMPREPLY[@]}"#;
        let words = format!("COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))");
        Scratch::new().shell(&format!("source <(itemcf completions bash); {words}; {call}")).stdout
    };
    assert_eq!(complete("itemcf tra"), "train\n");
    assert_eq!(complete("itemcf train --no-hi"), "--no-histories\n");
}

#[test]
fn every_command_has_a_man_page() {
    let scratch = Scratch::new();
    scratch.run("man pages").succeeds();
    assert!(scratch.read("pages/itemcf.1").contains(r"\-\-similarity"));
    assert!(scratch.read("pages/itemcf-serve.1").contains(r"\-\-listen"));
}
