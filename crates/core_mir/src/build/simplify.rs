//! Removes unreachable blocks, merges chains of jumps, and numbers the rest in reverse postorder.

use core_ir::mir::{BasicBlock, BasicBlockData, START_BLOCK, TerminatorKind};

pub(crate) fn simplify_cfg(blocks: Vec<BasicBlockData>) -> Vec<BasicBlockData> {
    let postorder = compute_postorder(&blocks);
    let mut predecessor_counts = vec![0_u32; blocks.len()];
    predecessor_counts[START_BLOCK.index()] = 1;
    for block in &postorder {
        for successor in blocks[block.index()].terminator.kind.successors() {
            predecessor_counts[successor.index()] += 1;
        }
    }
    let mut new_numbers = vec![START_BLOCK; blocks.len()];
    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    let mut simplified = Vec::with_capacity(postorder.len());
    for block in postorder.into_iter().rev() {
        // It is gone if its only predecessor, which comes earlier, has absorbed it.
        let Some(mut data) = blocks[block.index()].take() else { continue };
        while let TerminatorKind::Goto { target } = data.terminator.kind
            && predecessor_counts[target.index()] == 1
            && let Some(mut next) = blocks[target.index()].take()
        {
            data.statements.append(&mut next.statements);
            data.terminator = next.terminator;
        }
        new_numbers[block.index()] = BasicBlock::new(simplified.len());
        simplified.push(data);
    }
    for data in &mut simplified {
        data.terminator.kind.for_each_successor_mut(|target| *target = new_numbers[target.index()]);
    }
    simplified
}

/// Visits later successors first, so that the reverse follows the order of the source.
fn compute_postorder(blocks: &[BasicBlockData]) -> Vec<BasicBlock> {
    let successors =
        |block: BasicBlock| (block, blocks[block.index()].terminator.kind.successors());
    let mut is_visited = vec![false; blocks.len()];
    is_visited[START_BLOCK.index()] = true;
    let (mut stack, mut postorder) =
        (vec![successors(START_BLOCK)], Vec::with_capacity(blocks.len()));
    while let Some((block, unvisited)) = stack.last_mut() {
        match unvisited.next_back() {
            Some(next) if !std::mem::replace(&mut is_visited[next.index()], true) => {
                stack.push(successors(next))
            }
            Some(_) => {}
            None => {
                postorder.push(*block);
                stack.pop();
            }
        }
    }
    postorder
}
