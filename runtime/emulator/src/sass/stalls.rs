//! Checks that no result of fixed latency is read too early, by following each along every path for
//! as long as it could be unready.

use hotshade_isa::sass::{Control, File, Inst, Opcode, Operand, Predicate, Sm, Unit, WIDE_LEAD};

use super::flow::{Flow, Node, Places, Problem, address_of};

pub fn check(flow: &Flow<'_>) -> Result<(), Problem> {
    let mut work = Vec::new();
    for (index, producer) in flow.nodes.iter().enumerate() {
        let stall = producer.inst.control.stall;
        let least = flow.sm.least_stall(producer.inst.opcode);
        if cycles(producer) < least {
            return Err((
                index,
                format!("its stall is {stall}, but must be at least {least}"),
            ));
        }
        if producer.writes.is_empty() || producer.inst.opcode.unit().is_variable() {
            continue;
        }
        work.push((index, 0, producer.writes));
        while let Some((at, elapsed, unready)) = work.pop() {
            let elapsed = elapsed + cycles(&flow.nodes[at]);
            if elapsed >= Control::MAX_STALL || unready.is_empty() {
                continue;
            }
            for next in flow.nodes[at].successors[0]
                .into_iter()
                .chain(flow.targets(at))
            {
                let consumer = &flow.nodes[next];
                if let Some((place, needed)) =
                    too_early(flow.sm, producer.inst, consumer, unready, elapsed)
                {
                    let from = address_of(index);
                    let problem = format!(
                        "{place} comes from {from:#x} and takes {needed} cycles, but the stalls between add up to {elapsed}"
                    );
                    return Err((next, problem));
                }
                if consumer.inst.opcode == Opcode::Bsync {
                    check_join(flow.sm, producer.inst, unready, elapsed)
                        .map_err(|problem| (next, problem))?;
                }
                // Where a guard is false, the older result stays.
                let replaces =
                    [Predicate::TRUE, producer.inst.guard].contains(&consumer.inst.guard);
                work.push((
                    next,
                    elapsed,
                    if replaces {
                        unready - consumer.writes
                    } else {
                        unready
                    },
                ));
            }
        }
    }
    Ok(())
}

/// Checks that those results of `producer` that are still `unready` need not be by a `BSYNC`.
fn check_join(sm: &Sm, producer: &Inst, unready: Places, elapsed: u8) -> Result<(), String> {
    for access in producer.writes() {
        let place = Places::of(&access) & unready;
        let needed = sm.join_distance(producer.opcode, access.file);
        if elapsed < needed && !place.is_empty() {
            return Err(format!(
                "{place} must be written {needed} cycles before paths join, but the stalls between add up to {elapsed}"
            ));
        }
    }
    Ok(())
}

/// A stall of zero drains the pipelines.
fn cycles(node: &Node<'_>) -> u8 {
    match node.inst.control.stall {
        0 => Control::MAX_STALL,
        stall => stall,
    }
}

/// One of `unready` that `consumer` reads, and the cycles that it needs beyond `elapsed`.
fn too_early(
    sm: &Sm,
    producer: &Inst,
    consumer: &Node<'_>,
    unready: Places,
    elapsed: u8,
) -> Option<(Places, u8)> {
    if (consumer.reads & unready).is_empty() {
        return None;
    }
    let inst = consumer.inst;
    consumer.accesses.iter().find_map(|access| {
        let latency = sm.least_latency(producer.opcode, inst.opcode, access.dependency);
        (0..access.count).find_map(|word| {
            let (number, is_register) = (access.first + word, access.file == File::Register);
            let is_early_half =
                producer.opcode == Opcode::ImadWide && producer.dst == Operand::Register(number);
            let is_late_half = inst.opcode.unit() == Unit::Wide && word == 1;
            let lead = WIDE_LEAD
                * (u8::from(is_early_half) + u8::from(is_late_half))
                * u8::from(is_register);
            let place = Places::range(access.file, number, 1);
            let needed = latency.saturating_sub(lead);
            (elapsed < needed && !(place & unready).is_empty()).then_some((place, needed))
        })
    })
}
