//! The distributions of random numbers: their values, their shapes, their columns and bad input.

use crate::rig::*;
use worldgate::Distribution::{self, Choice, Exponential, Integer, Normal, Poisson};
use worldgate::cells::*;
use worldgate::{ErrorKind, Random};

const WEIGHTS: [f64; 4] = [1.0, 0.0, 2.0, 4.0];
const EACH_METHOD: [Distribution; 6] = [
    Integer { low: -3, high: 1000 },
    Normal { mean: 1.0, deviation: 2.0 },
    Exponential { rate: 0.3 },
    Poisson { mean: 3.0 },
    Poisson { mean: 1000.0 },
    Choice { weights: &WEIGHTS },
];

fn draws(distribution: Distribution, count: usize) -> impl Iterator<Item = f64> {
    let mut random = Random::new(1, 2, 3);
    (0..count).map(move |_| random.draw(&distribution).unwrap())
}

/// The tests of C++ and Python expect the same numbers.
#[test]
fn the_first_draws_are_pinned() -> worldgate::Result {
    let mut random = Random::new(1, 2, 3);
    assert_eq!(random.integer(-3..1000)?, 329);
    assert_eq!(random.normal(1.0, 2.0)?, -1.3582865324495699);
    assert_eq!(random.exponential(0.3)?, 1.218596780133186);
    assert_eq!([random.poisson(3.0)?, random.poisson(1000.0)?], [0, 1040]);
    assert_eq!(random.choice(&WEIGHTS)?, 3);
    Ok(())
}

/// So many draws reach every layer of the ziggurats, their tails, and every kind of rejection.
#[test]
fn long_runs_of_draws_are_pinned() {
    let digests = EACH_METHOD.map(|distribution| {
        let bytes = draws(distribution, 100_000).flat_map(f64::to_le_bytes);
        crc32fast::hash(&Vec::from_iter(bytes))
    });
    assert_eq!(
        digests,
        [0x3966_3923, 0x50be_c413, 0xfdd4_c83e, 0xa6fa_c7eb, 0xff13_f416, 0x3c60_e0f0]
    );
}

/// Pearson's test. The bins lie between `edges` and beyond both ends, and `chance_below(x)` is the
/// chance of a draw that is less than `x`.
fn assert_fits(distribution: Distribution, edges: &[f64], chance_below: impl Fn(f64) -> f64) {
    const DRAWS: usize = 1_000_000;
    let mut counts = vec![0.0; edges.len() + 1];
    for value in draws(distribution, DRAWS) {
        counts[edges.partition_point(|&edge| edge <= value)] += 1.0;
    }
    let (mut statistic, mut freedom, mut below) = (0.0, -1.0, 0.0);
    for (bin, count) in counts.into_iter().enumerate() {
        let up_to_end = edges.get(bin).map_or(1.0, |&edge| chance_below(edge));
        let expected = (up_to_end - below) * DRAWS as f64;
        below = up_to_end;
        if expected == 0.0 {
            assert_eq!(count, 0.0, "{distribution:?} gave the impossible bin {bin}");
        } else {
            statistic += (count - expected).powi(2) / expected;
            freedom += 1.0;
        }
    }
    let limit = freedom + 4.0 * f64::sqrt(2.0 * freedom);
    assert!(statistic < limit, "{distribution:?}: chi squared is {statistic}, above {limit}");
}

fn steps(first: f64, step: f64, count: u32) -> Vec<f64> {
    (0..count).map(|index| first + step * f64::from(index)).collect()
}

fn normal_chance_below(deviations: f64) -> f64 {
    libm::erfc(-deviations / 2f64.sqrt()) / 2.0
}

#[test]
fn continuous_draws_fit_their_distributions() {
    let normal = Normal { mean: 1.0, deviation: 2.0 };
    assert_fits(normal, &steps(-7.0, 0.25, 65), |x| normal_chance_below((x - 1.0) / 2.0));
    assert_fits(Exponential { rate: 0.5 }, &steps(0.0, 0.25, 81), |x| 1.0 - (-0.5 * x).exp());
}

#[test]
fn discrete_draws_fit_their_distributions() {
    assert_fits(Integer { low: -3, high: 8 }, &steps(-3.0, 1.0, 12), |x| (x + 3.0) / 11.0);
    let share_before = |index: f64| WEIGHTS[..index as usize].iter().sum::<f64>() / 7.0;
    assert_fits(Choice { weights: &WEIGHTS }, &steps(0.0, 1.0, 5), share_before);

    for (mean, first, bins) in [(0.2, 0.0, 5), (9.9, 0.0, 26), (10.0, 0.0, 26), (300.0, 240.0, 120)]
    {
        let chance = |count: f64| (count * f64::ln(mean) - mean - libm::lgamma(count + 1.0)).exp();
        let chance_below = |x: f64| steps(0.0, 1.0, x as u32).into_iter().map(chance).sum();
        assert_fits(Poisson { mean }, &steps(first, 1.0, bins), chance_below);
    }
    // At the largest mean, a million draws cannot tell it from a normal distribution.
    let nearly_normal = |x: f64| normal_chance_below((x - 1e9) / 1e9f64.sqrt());
    assert_fits(Poisson { mean: 1e9 }, &steps(1e9 - 1e5, 5e3, 41), nearly_normal);
}

#[test]
fn parameters_at_their_limits_are_allowed() -> worldgate::Result {
    let (mut random, most) = (Random::new(1, 2, 3), (1 << 53) - 1);
    assert_eq!(random.integer(most - 1..most)?, most - 1);
    assert_eq!(random.integer(-most..1 - most)?, -most);
    assert_eq!(random.normal(0.1, 0.0)?, 0.1);
    assert_eq!([random.exponential(0.0)?, random.exponential(-0.0)?], [f64::INFINITY; 2]);
    assert_eq!(random.poisson(0.0)?, 0);
    assert_eq!(random.choice(&[0.0, 5e-324, 0.0])?, 1);
    Ok(())
}

#[test]
fn bad_parameters_are_named_and_leave_the_stream_alone() {
    let mut random = Random::new(1, 2, 3);
    for (distribution, cause) in [
        (Integer { low: 4, high: 4 }, "from 4 up to 4 is empty"),
        (Integer { low: 4, high: -1 }, "is empty"),
        (Integer { low: 0, high: 1 << 53 }, "2^53"),
        (Integer { low: i64::MIN, high: 0 }, "2^53"),
        (Normal { mean: f64::NAN, deviation: 1.0 }, "mean is NaN"),
        (Normal { mean: 0.0, deviation: -1.0 }, "deviation is -1"),
        (Normal { mean: 0.0, deviation: f64::NAN }, "deviation is NaN"),
        (Exponential { rate: -2.0 }, "rate is -2"),
        (Exponential { rate: f64::NAN }, "rate is NaN"),
        (Exponential { rate: f64::INFINITY }, "rate is inf"),
        (Poisson { mean: -1.0 }, "mean is -1"),
        (Poisson { mean: f64::NAN }, "mean is NaN"),
        (Poisson { mean: 1e9f64.next_up() }, "from 0 to 1e9"),
        (Choice { weights: &[] }, "no weights"),
        (Choice { weights: &[0.0, 0.0] }, "all 0"),
        (Choice { weights: &[3.0, -1.0] }, "weight 1 is -1"),
        (Choice { weights: &[f64::NAN] }, "weight 0 is NaN"),
        (Choice { weights: &[f64::MAX; 2] }, "sum of the weights"),
    ] {
        assert_fails(random.draw(&distribution), ErrorKind::InvalidArgument, cause);
    }
    assert_eq!(random, Random::new(1, 2, 3));
}

#[test]
fn columns_hold_the_draws_of_each_stream_in_any_layout() {
    let ending = |params| {
        let script = Script::default().tick(|cell| {
            // The first ticks have one distribution for all entities, and the rest one for each.
            let (tick, rows) = (cell.tick as usize, cell.ids.len());
            let of = |id: u64| *EACH_METHOD.get(tick).unwrap_or(&EACH_METHOD[id as usize % 6]);
            let given = if tick < 6 { &[0] } else { cell.ids };
            let distributions = Vec::from_iter(given.iter().copied().map(of));
            let (mut columns, mut named) = (vec![0.0; 3 * rows], vec![0.0; rows]);
            cell.actions.random_columns_from(0, &distributions, &mut columns)?;
            cell.actions.random_columns_from(1, &[EACH_METHOD[1]], &mut named)?;
            for (row, &id) in cell.ids.iter().enumerate() {
                let mut random = Random::new(0, id, cell.tick);
                assert_ne!(named[row], random.clone().draw(&EACH_METHOD[1])?);
                for column in columns.chunks(rows) {
                    assert_eq!(column[row], random.draw(&of(id))?);
                }
                cell.position[0][row] += named[row];
            }
            Ok(())
        });
        let rig = script.start(params);
        rig.add(&spread(40)).run(8);
        rig.positions()
    };
    assert_eq!(ending(blocking()), ending(OctreeParams { split_at: 1e9, ..blocking() }));
}

#[test]
fn only_columns_that_are_drawn_use_up_their_stream() {
    let script = Script::default().tick(|cell| {
        let (good, bad) = (Poisson { mean: 1.0 }, Poisson { mean: -1.0 });
        let mut draw =
            |given: &[_], len| cell.actions.random_columns_from(1, given, &mut vec![0.0; len]);
        assert_fails(draw(&[good, bad], 2), ErrorKind::InvalidArgument, "row 1: the Poisson mean");
        assert_fails(draw(&[good; 3], 2), ErrorKind::InvalidArgument, "3 distributions for 2 rows");
        assert_fails(draw(&[good], 3), ErrorKind::InvalidArgument, "not whole columns");
        draw(&[good], 2)?;
        assert_fails(draw(&[good], 2), ErrorKind::WrongState, "has been drawn in this tick");
        cell.actions.add_to_total(0, &[1.0])?;
        Ok(())
    });
    let rig = script.start(plane());
    rig.add(&[[0.5, 0.5], [0.5, 0.5]]).run(1);
    assert_eq!(rig.space.access(|all| all.total(0)).unwrap().sum, 1.0);
}
