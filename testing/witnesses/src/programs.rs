//! The results of `control.cl`, `memory.cl` and `workgroup.cl`.

use super::{Witness, noise};

pub fn all() -> Vec<Witness> {
    let input = noise(2048);
    [control(&input), memory(&input), workgroup(&input)]
        .into_iter()
        .flatten()
        .collect()
}

/// A kernel that runs in two workgroups of 64, and gives one word for each invocation.
pub fn each_invocation(
    name: &'static str,
    input: &[u32],
    result: impl Fn(usize) -> u32,
) -> Witness {
    Witness::new(name, 2, input, (0..128).map(result))
}

pub fn sum(values: impl IntoIterator<Item = u32>) -> u32 {
    values.into_iter().fold(0, u32::wrapping_add)
}

fn running_sums(values: &[u32]) -> impl Iterator<Item = u32> {
    (1..=values.len()).map(|len| sum(values[..len].iter().copied()))
}

fn sorted(values: &[u32]) -> Vec<u32> {
    let mut sorted = values.to_vec();
    sorted.sort();
    sorted
}

fn control(input: &[u32]) -> Vec<Witness> {
    let collatz = |id: usize| {
        let next = |&n: &u32| (n != 1).then(|| if n % 2 == 1 { 3 * n + 1 } else { n / 2 });
        std::iter::successors(Some(input[id] % 1000 + 1), next).count() as u32 - 1
    };
    let ids = (0..12 * 45).map(|index| {
        let (group, local) = (index / 45, index % 45);
        let digits = [
            local % 5,
            local / 5 % 3,
            local / 15,
            group % 2,
            group / 2 % 3,
            group / 6,
        ];
        digits
            .iter()
            .rev()
            .fold(0, |packed, digit| packed << 4 | digit)
    });
    let packed = input[..128].chunks(32).flat_map(|wave| {
        let odd = (0..32).filter(|&lane| wave[lane] % 2 == 1);
        let odd: Vec<u32> = odd
            .map(|lane| wave[if lane == 20 { 7 } else { lane }])
            .collect();
        (0..32).map(move |slot| odd.get(slot).map_or(0, |value| value.wrapping_add(odd[0])))
    });
    vec![
        each_invocation("collatz", input, collatz),
        each_invocation("greatest_divisor", input, |id| {
            greatest_divisor(input[2 * id], input[2 * id + 1])
        }),
        each_invocation("interpreter", input, |id| interpret(input, id)),
        Witness::new("mandelbrot", 8, &[], (0..512).map(mandelbrot)),
        Witness {
            workgroups: [2, 3, 2],
            ..Witness::new("ids", 0, &[], ids)
        },
        Witness::new("lanes", 2, input, packed),
    ]
}

fn greatest_divisor(a: u32, b: u32) -> u32 {
    if b == 0 {
        a
    } else {
        greatest_divisor(b, a % b)
    }
}

fn interpret(input: &[u32], id: usize) -> u32 {
    let mut value = id as u32;
    for (pc, &word) in (0..24).zip(&input[id..]) {
        value = match word % 7 {
            0 => value.wrapping_add(input[value as usize & 255]),
            1 => value ^ word >> 3,
            2 => value.wrapping_mul(5).wrapping_sub(pc),
            3 => value.wrapping_sub(pc),
            4 if value.is_multiple_of(11) => return !value,
            4 => value,
            _ => polynomial(3, value, &input[..(word >> 8) as usize % 4]),
        };
        value = value.wrapping_add((word % 7 != 1).into());
    }
    value
}

fn polynomial(base: u32, first: u32, rest: &[u32]) -> u32 {
    rest.iter().fold(first, |value, &next| {
        value.wrapping_mul(base).wrapping_add(next)
    })
}

fn mandelbrot(id: u32) -> u32 {
    let (cx, cy) = ((id % 64) as f32 * 0.046875 - 2.0, (id / 64) as f32 * 0.125);
    let orbit = std::iter::successors(Some((0f32, 0f32)), |&(x, y)| {
        Some((x * x - y * y + cx, 2.0 * x * y + cy))
    });
    orbit
        .take(200)
        .take_while(|(x, y)| x * x + y * y <= 4.0)
        .count() as u32
}

fn memory(input: &[u32]) -> Vec<Witness> {
    const PRIMES: [u32; 16] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53];
    // Loads past 1,000 words give zero, and stores past 1,200 are dropped.
    let copied = (0..1280).map(|word| match word {
        0..1000 => input[word].wrapping_add(1),
        _ => (word < 1200).into(),
    });
    let hashes = |readable: usize| {
        (0..64).map(move |group: usize| {
            let pieces = [0..1, 100..102, 200..204, 304..312, 400..416]
                .into_iter()
                .flatten();
            let word = |index: usize| {
                input[..readable]
                    .get(16 * group + index)
                    .copied()
                    .unwrap_or(0)
            };
            polynomial(31, 0, &pieces.map(word).collect::<Vec<_>>())
        })
    };
    let pieces = |id: usize| {
        let weights = [1 + 9, 2 + 10, 3, 0, 4, 5, 6, 7, 0, 8];
        sum(input[10 * id..]
            .iter()
            .zip(weights)
            .map(|(word, weight)| word.wrapping_mul(weight)))
    };
    let rows = input[..1280]
        .chunks(10)
        .flat_map(|row| [row, &[0; 2]].concat());
    let atomics = |name, returns: bool| {
        let results = input[..256].chunks(2).flat_map(|pair| {
            let (first, data) = (pair[0], pair[1]);
            after_atomics(first, data).map(|left| [if returns { first } else { 0 }, left])
        });
        Witness::new(name, 2, input, results.flatten())
    };
    vec![
        Witness::new("buffer_copy", 2, input, copied),
        Witness::new("scalar_loads", 64, input, hashes(input.len())),
        Witness::new("scalar_buffer_loads", 64, input, hashes(1024)),
        atomics("buffer_atomics", true),
        atomics("global_atomics", true),
        atomics("lds_atomics", true),
        atomics("lds_atomics_without_results", false),
        each_invocation("scratch_sort", input, |id| {
            let sorted = sorted(&input[id..][..80]);
            sorted[id % 80] ^ sorted[3] ^ sorted[id / 64]
        }),
        each_invocation("scratch_pieces", input, pieces),
        each_invocation("lds_pieces", input, pieces),
        Witness::new("global_pieces", 2, input, (0..128).map(pieces).chain(rows)),
        each_invocation("constant_table", input, |id| {
            PRIMES[input[id] as usize % 16] * PRIMES[id / 64]
        }),
    ]
}

fn after_atomics(first: u32, data: u32) -> [u32; 11] {
    let (i, j) = (first.cast_signed(), data.cast_signed());
    [
        data,
        first.wrapping_add(data),
        first.wrapping_sub(data),
        first & data,
        first | data,
        first ^ data,
        i.min(j).cast_unsigned(),
        i.max(j).cast_unsigned(),
        first.min(data),
        first.max(data),
        if data & 1 == 0 { data } else { first },
    ]
}

fn workgroup(input: &[u32]) -> Vec<Witness> {
    let sorts = |name| Witness::new(name, 2, input, input[..512].chunks(256).flat_map(sorted));
    let product = (0..1024).map(|cell| {
        let term =
            |n: usize| input[cell / 32 * 32 + n].wrapping_mul(input[1024 + n * 32 + cell % 32]);
        sum((0..32).map(term))
    });
    let bins = (0..64).map(|bin| input.iter().filter(|&word| word % 64 == bin).count() as u32);
    vec![
        Witness::new(
            "reduce",
            8,
            input,
            input.chunks(256).map(|words| sum(words.iter().copied())),
        ),
        Witness::new(
            "prefix_sum",
            3,
            input,
            input[..384].chunks(128).flat_map(running_sums),
        ),
        sorts("sort_in_lds"),
        sorts("sort_in_storage"),
        Witness {
            workgroups: [4, 4, 1],
            ..Witness::new("matrix_product", 0, input, product)
        },
        Witness::new(
            "transpose",
            1,
            input,
            (0..1024).map(|cell| input[cell % 32 * 32 + cell / 32]),
        ),
        Witness::new("histogram", 2, input, bins),
        Witness::new(
            "chained_sum",
            64,
            input,
            running_sums(&input[..64]).flat_map(|sum| [sum, 1]),
        ),
    ]
}
