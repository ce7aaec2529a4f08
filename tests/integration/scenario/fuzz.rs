//! Damaged scenarios, paths and ranges are read or refused, and never panic.

use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use slotsim::origin::Problems;
use slotsim::scenario::{Options, builtin};

use super::{SORT, pairs, parse, varying};

const VALUES: &str = "0|-1|1e308|nan|inf|0x10|99999999999999999999|true|''|'unset'|'é'|'1..3'|'0..0:0'|'1 µs'|'5 TB'|\
                      '*'|'2%'|'1 / 0'|[]|[[]]|[1, 'a']|['read', 'read']|{}|[{}]|{ a.b = 1 }|1979-05-27";
const PATH_PARTS: &str =
    "job|operator|application|cluster|group|flink|config|event|load|sweep|case|*|1||name|kind";

/// `usual`, unless `SLOTSIM_FUZZ_ROUNDS` asks for a longer run.
pub fn rounds(usual: usize) -> usize {
    std::env::var("SLOTSIM_FUZZ_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// One of the choices, which have `|` between them.
pub fn pick<'a>(choices: &'a str, random: &mut Pcg64) -> &'a str {
    choices.split('|').choose(random).unwrap()
}

/// A TOML file with up to three lines lost, garbled, given another value, or taken from `donor`.
pub fn damage(text: &str, donor: &str, random: &mut Pcg64) -> String {
    let lines_of = |text: &str| -> Vec<String> {
        text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from).collect()
    };
    let (mut lines, donated) = (lines_of(text), lines_of(donor));
    for _ in 0..random.random_range(1..4) {
        let at = random.random_range(0..lines.len());
        match random.random_range(0..5) {
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, donated.choose(random).unwrap().clone()),
            2 => lines[at].retain(|_| random.random_bool(0.9)),
            _ => lines[at] = format!("{} = {}", lines[at].split('=').next().unwrap(), pick(VALUES, random)),
        }
    }
    lines.join("\n")
}

/// Runs seeded attempts. Each refusal must have a remedy, and there must be enough of both endings to test both.
#[track_caller]
pub fn fuzz(usual_rounds: usize, mut attempt: impl FnMut(&mut Pcg64) -> Result<(), Problems>) {
    let (rounds, mut random) = (rounds(usual_rounds), Pcg64::seed_from_u64(1));
    let refusals = (0..rounds).filter_map(|_| attempt(&mut random).err()).inspect(|Problems(problems)| {
        assert!(
            !problems.is_empty() && problems.iter().all(|problem| !problem.remedy.is_empty()),
            "{problems:?}"
        );
    });
    let refused = refusals.count();
    assert!((rounds / 50..rounds - rounds / 50).contains(&refused), "{refused} of {rounds} were refused");
}

#[test]
fn damaged_scenarios_are_refused_or_every_point_resolves() {
    fuzz(1500, |random| {
        let [text, donor] = [(); 2].map(|()| builtin::all().choose(random).unwrap().text);
        let scenario = parse(&damage(text, donor, random), &Options::default())?;
        scenario.point(random.random_range(0..scenario.grid().points())).resolve().unwrap();
        Ok(())
    });
}

#[test]
fn any_path_is_set_or_refused() {
    fuzz(2000, |random| {
        let mut setting = || {
            let start = pick("||job.sort.|job.*.operator.1.|flink.config.|event.1.|cluster.", random);
            let parts = (0..random.random_range(1..3)).map(|_| pick(PATH_PARTS, random));
            let path = format!("{start}{}", itertools::join(parts, "."));
            pairs(&[(&path, pick(VALUES, random).trim_matches('\''))])
        };
        let options = Options { sets: setting(), vary: setting(), ..Options::default() };
        let scenario = parse(SORT, &options)?.point(0);
        scenario.get(&options.sets[0].0);
        scenario.resolve().unwrap();
        Ok(())
    });
}

#[test]
fn any_range_rises_from_its_first_value_or_is_refused() {
    let paths = "seed|flink.managed_fraction|goal.headroom|job.sort.operator.read.cpu|job.sort.operator.read.heap|flink.config.a";
    fuzz(3000, |random| {
        let unit = pick("||%|g| ms|k", random);
        let [from, to, step] =
            [(); 3].map(|()| format!("{}{unit}", pick("0|0.1|0.3|1|3|50|-1|-0.3|1e300|1e-300|.|", random)));
        let range = format!("{from}..{to}:{step}");
        let scenario = parse(SORT, &varying(&[(pick(paths, random), &range)]))?;
        let numbers = scenario.grid().axes[0].values.iter().map(|value| value.number());
        assert!(
            numbers.is_sorted_by(|one, next| one.is_some() && one < next),
            "{range}: {:?}",
            scenario.grid()
        );
        Ok(())
    });
}
