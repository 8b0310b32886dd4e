//! Tables out of a running simulation.

use evenfall::{
    model::Outputs,
    population::{Collect, IdColumns, Links, Relink, Summary},
    prelude::*,
    stats::CrossSection,
};
use serde::Serialize;

use super::{IDS, mark_every_third};

#[derive(Component)]
struct Income(u32);

#[derive(Serialize)]
struct Earner {
    earns: bool,
}

fn incomes(people: Query<&Income>) -> Vec<(Earner, Summary)> {
    let groups = CrossSection::grouped(people.iter().map(|it| (it.0 > 0, it.0.into())));
    let row = |(earns, group)| (Earner { earns }, Summary::of(&group));
    groups.into_iter().map(row).collect()
}

#[test]
fn panels_come_in_id_order_and_cross_sections_by_group() {
    let folder = tempfile::tempdir().unwrap();
    let mut sim = Simulation::new(Seed::new(1));
    sim.insert_resource(Outputs::new(folder.path()));
    let [a, b, child] = [10, 30, 0].map(|income| sim.spawn((Income(income), Links::default())));
    sim.spawn(());
    let world = sim.world_mut();
    world.pair(a, b);
    world.set_mother(child, b);
    world.found_household(&[a, b, child]);
    mark_every_third::<Income>(&mut sim);

    let (yearly, mut watch) = (When::at(0).every(1), sim.watch());
    let earns = |income: &Income| {
        Some(Earner {
            earns: income.0 > 0,
        })
    };
    (watch.panel::<&Income, _>(yearly, "all.csv", IDS, earns)).unwrap();
    let rich = move |income: &Income| earns(income).filter(|_| income.0 > 20);
    (watch.panel::<&Income, _>(yearly, "rich.csv", IdColumns::only("who"), rich)).unwrap();
    watch.table(When::at(0), "incomes.csv", incomes).unwrap();
    sim.run_until(0).unwrap();
    sim.world_mut().despawn(b);
    sim.run_until(1).unwrap();
    Outputs::finish(sim.world()).unwrap();

    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert_eq!(
        read("all.csv"),
        "time,id,home,partner,mother,earns\n\
        0.0,0,0,1,,true\n0.0,1,0,0,,true\n0.0,2,0,,1,false\n\
        1.0,0,0,,,true\n1.0,2,0,,,false\n"
    );
    assert_eq!(read("rich.csv"), "time,who,earns\n0.0,1,true\n");
    assert_eq!(
        read("incomes.csv"),
        "time,earns,count,weight,sum,mean,variance,min,p10,median,p90,max,gini\n\
        0.0,false,1,1.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,0.0,\n\
        0.0,true,2,2.0,40.0,20.0,100.0,10.0,10.0,10.0,30.0,30.0,0.25\n"
    );
}
