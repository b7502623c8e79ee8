// Tables, recordings, opened checkpoints and the check of layouts, from C++.
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "passes.h"

namespace {

namespace fs = std::filesystem;
using passes::at;
using passes::Farm;
using passes::Ids;
using passes::Numbers;
using passes::refused;
using passes::Rig;
using worldgate::Cell;
using worldgate::Selection;
using worldgate::Table;
using Names = std::vector<std::string>;

// The working directory, for as long as it lives.
class Folder {
public:
    Folder() { CHECK(mkdtemp(path_.data()) && chdir(path_.c_str()) == 0); }
    Folder(const Folder&) = delete;
    ~Folder() {
        std::error_code ignored;
        fs::remove_all(path_, ignored);
    }

private:
    std::string path_ = fs::temp_directory_path() / "worldgate-XXXXXX";
};

Names parts_of(const char* series) {
    Names names;
    for (const auto& file : fs::directory_iterator(series)) {
        if (file.path().extension() == ".parquet") names.push_back(file.path().stem());
    }
    std::sort(names.begin(), names.end());
    return names;
}

template <class T>
std::vector<T> column(const Table& table, const char* name) {
    const auto values = table.values<T>(name);
    return {values.begin(), values.end()};
}

void populate(Rig& rig, const Farm& farm) {
    rig.space.spawn(farm.egg, 9, at(5, 6), {farm.mass(0.25)});
    rig.space.spawn(farm.hen, 4, at(1, 2), {farm.mass(3), farm.age(7)});
}

void a_table_outlives_its_space_and_names_what_is_wrong() {
    const Table table = [] {
        const Farm farm;
        Rig rig(farm.schema);
        populate(rig, farm);
        CHECK(rig.space.table(Selection::kind("hen").only({})).columns().size() == 4);
        CHECK(refused("duck", [&] { rig.space.table(Selection::kind("duck")); }));
        CHECK(refused("weight", [&] { rig.space.table(Selection().only({"weight"})); }));
        return rig.space.table();
    }();
    CHECK(column<uint64_t>(table, "id") == Ids({4, 9}));
    CHECK(column<double>(table, "y") == Numbers({2, 6}));
    CHECK(column<double>(table, "mass") == Numbers({3, 0.25}));
    CHECK(table.label("kind", 0) == "hen" && table.label("kind", 1) == "egg");
    const wg_column& age = table.columns().back();
    CHECK(age.presence[0] == 1 && age.presence[1] == 0);
    CHECK(refused("another type", [&] { table.values<float>("mass"); }));
    CHECK(refused("no column \"w\"", [&] { table.values<double>("w"); }));

    const Folder folder;
    table.write_csv("farm.csv");
    std::string text;
    std::getline(std::ifstream("farm.csv"), text, '\0');
    CHECK(text == "id,x,y,z,kind,mass,age\n4,1.0,2.0,0.0,hen,3.0,7\n9,5.0,6.0,0.0,egg,0.25,\n");
}

void a_checkpoint_opens_and_restores_into_other_fields() {
    const Folder folder;
    const Farm farm;
    Rig saved(farm.schema);
    populate(saved, farm);
    saved.space.run(3);
    worldgate::Simulation(saved.space).save("run", "own");

    const worldgate::Checkpoint checkpoint("run");
    CHECK(checkpoint.space().tick == 3 && checkpoint.space().radius == 1);
    CHECK(checkpoint.user() == "own" && checkpoint.space_count() == 1);
    CHECK(column<int>(checkpoint.table(Selection::kind("hen")), "age") == std::vector<int>{7});

    worldgate::Schema later;
    const auto heat = later.add<double>("heat"), mass = later.add_shared<double>("mass");
    later.add_kind("hen", {heat, mass});
    later.add_kind("egg", {mass});
    Rig resumed(later);
    const auto restore = [&] { worldgate::Simulation(resumed.space).restore("run"); };
    resumed.space.set_restore_default(heat, 41);
    CHECK(throws_error(WG_BAD_CHECKPOINT, "\"age\"", restore));
    resumed.space.drop_stored_field("age");
    restore();
    CHECK(column<double>(resumed.space.table(), "heat") == Numbers({41, 0}));
    CHECK(column<double>(resumed.space.table(), "mass") == Numbers({3, 0.25}));
}

void the_environment_records_a_host_that_exits_without_closing() {
    const Folder folder;
    const pid_t child = fork();
    if (child == 0) {
        setenv("WORLDGATE_RECORD", "run.parquet", 1);
        Farm farm;
        const auto weighings = farm.schema.add_records<double>("weighing");
        Rig rig(farm.schema);
        populate(rig, farm);
        rig.tick = [&](Cell& cell) { cell.emit_all(weighings, {0}, {cell.column(farm.mass)[0]}); };
        rig.space.run(23);
        exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(parts_of("run.parquet") == Names{"000000000000-000000000023"});
    CHECK(parts_of("run.records.weighing.parquet") == Names{"000000000001-000000000023"});
}

struct Ringer {};

void an_engine_records_what_its_events_emit() {
    const Folder folder;
    worldgate::World world(1);
    worldgate::Events events(world);
    const auto rings = events.define_records<int>("ring");
    events.define<Ringer>("ringer", [&](Ringer&, worldgate::Event& event) -> worldgate::Next {
        event.emit(rings, 1);
        return event.after(1);
    });
    events.record("run.parquet");
    events.allocate<Ringer>(worldgate::at(0));
    events.run_until(5);
    events.end_recording();
    CHECK(parts_of("run.events.ring.parquet").size() == 1);
}

void run_with(worldgate::World& world, const std::function<double(size_t row)>& mass_of) {
    const Farm farm;
    const passes::Tick tick = [&](Cell& cell) {
        for (size_t row = 0; row < cell.size(); ++row) cell.column(farm.mass)[row] = mass_of(row);
    };
    worldgate::CellSpace<passes::Ticker> space(world, passes::one_cell(), farm.schema,
                                               std::cref(tick));
    for (uint64_t id = 0; id < 100; ++id) space.spawn(farm.hen, id, at(9.0 * double(id)));
    space.run(12);
}

void the_check_of_layouts_finds_a_result_that_depends_on_the_row() {
    const auto check = [](const std::function<double(size_t)>& mass_of) {
        worldgate::check_layouts([&](worldgate::World& world) { run_with(world, mass_of); });
    };
    check([](size_t) { return 1; });
    CHECK(throws_error(WG_CHECK_FAILED, "\"mass\" of id",
                       [&] { check([](size_t row) { return static_cast<double>(row); }); }));
    CHECK(token_from([&] { check([](size_t) -> double { throw Token{5}; }); }) == 5);
}

}  // namespace

HARNESS_MAIN(CASE(a_table_outlives_its_space_and_names_what_is_wrong),
             CASE(a_checkpoint_opens_and_restores_into_other_fields),
             CASE(the_environment_records_a_host_that_exits_without_closing),
             CASE(an_engine_records_what_its_events_emit),
             CASE(the_check_of_layouts_finds_a_result_that_depends_on_the_row))
