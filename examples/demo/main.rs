//! Plays each failure with real kubectl against a real API server, first without weir and then with it.
//!
//!     cargo run --example demo              plays the scenes
//!     cargo run --example demo -- --stay    and then keeps the cluster up

mod scenes;
mod stage;

use std::process::ExitCode;

use stage::Stage;

fn main() -> ExitCode {
    // `cargo run --example` does not build the binary, so the demo links to itself under that name.
    let mut arguments = std::env::args();
    if arguments
        .next()
        .is_some_and(|program| program.rsplit('/').next() == Some("weir"))
    {
        return weir::run();
    }
    let stay = match arguments.collect::<Vec<_>>().as_slice() {
        [] => false,
        [flag] if flag == "--stay" => true,
        _ => {
            eprintln!("usage: cargo run --example demo [-- --stay]");
            return ExitCode::from(2);
        }
    };
    let stage = Stage::set();
    for (number, scene) in scenes::ALL.iter().enumerate() {
        stage::heading(&format!("{}. {}", number + 1, scene.title));
        for guarded in [false, true] {
            (scene.play)(&stage.side(guarded));
        }
    }
    stage.show_audit_log();
    if stay {
        stage.stay();
    } else {
        println!(
            "\nTo keep the cluster up and try things yourself: cargo run --example demo -- --stay"
        );
    }
    ExitCode::SUCCESS
}
