#include "tntp.h"

#include <tuple>

#include "tntp_file.h"

namespace traffic {
namespace {

constexpr double kMaxLinks = 10'000'000, kMaxNodes = 2 * kMaxLinks, kMaxTrips = 100'000'000;
constexpr double kMaxNodeId = 1e15, kMaxCoordinate = 1e12;
constexpr double kMaxLinkSeconds = 1e7, kMinCapacity = 0.001, kMaxCapacity = 1e15;
constexpr double kMaxDelayFactor = 1e15;

std::optional<NodeIndex> find_node(const Network& network, std::int64_t id) {
    const std::vector<Node>& nodes = network.nodes;
    // Most files number their nodes from 1 without gaps.
    const auto guess = static_cast<std::size_t>(id - 1);
    if (guess < nodes.size() && nodes[guess].id == id) return guess;
    const auto found = std::partition_point(nodes.begin(), nodes.end(),
                                            [&](const Node& node) { return node.id < id; });
    if (found == nodes.end() || found->id != id) return std::nullopt;
    return found - nodes.begin();
}

// Until a node file places them, nodes fill a square row by row.
std::vector<Node> make_nodes(std::vector<std::int64_t> ids, std::int64_t first_through) {
    std::sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    const double side = std::ceil(std::sqrt(ids.size()));
    std::vector<Node> nodes;
    for (const std::int64_t id : ids) {
        const auto index = static_cast<double>(nodes.size());
        nodes.push_back(
            {id, std::fmod(index, side), std::floor(index / side), id >= first_through});
    }
    return nodes;
}

// The flow at which a link of the delay function t * (1 + b * flow^power) is 15% slower than when
// it is empty, which is what "capacity" means in that function's standard form.
double capacity_from_delay(double b, double power) {
    if (b == 0 || power == 0) return kMaxCapacity;
    const double log_capacity = (std::log(0.15) - std::log(b)) / power;
    // Rounding to whole vehicles keeps the last bit of the maths library out of the results.
    return std::max(1.0, std::round(std::exp(std::min(log_capacity, std::log(kMaxCapacity)))));
}

// Some networks give every link a capacity of 1, and divide b by capacity^power instead.
void replace_placeholder_capacities(const std::string& path, std::vector<Column> columns,
                                    std::vector<Link>& links) {
    if (std::any_of(links.begin(), links.end(), [](const Link& l) { return l.capacity != 1; })) {
        return;
    }
    const std::size_t b = columns.size(), power = b + 1;
    columns.push_back({"b", 5, {"b", "alpha"}, true});
    columns.push_back({"the power", 6, {"power", "beta"}, true});
    TntpFile file(path);
    auto link = links.begin();
    file.read_rows(
        columns, [] {},
        [&] {
            const std::size_t last = std::max(columns[b].index, columns[power].index);
            if (last >= file.values().size() || link == links.end()) return;
            (link++)->capacity = capacity_from_delay(
                file.number(columns[b].index, columns[b].what, 0, kMaxDelayFactor),
                file.number(columns[power].index, columns[power].what, 0, kMaxDelayFactor));
        });
}

Network read_links(const std::string& path, double time_unit) {
    TntpFile file(path);
    std::vector<Column> columns = {
        {"the init node",
         0,
         {"initnode", "init", "tailnode", "tail", "fromnode", "from", "anode", "a"}},
        {"the term node", 1, {"termnode", "term", "headnode", "head", "tonode", "to", "bnode"}},
        {"the capacity", 2, {"capacity", "cap"}},
        {"the free-flow time", 4, {"freeflowtime", "fftt", "fft", "fftime", "time"}}};
    std::optional<std::size_t> declared_links, declared_nodes;
    std::int64_t first_through = 0;
    std::vector<std::int64_t> ends;
    Network network;

    const auto on_metadata = [&] {
        if (file.take_tag("numberoflinks")) {
            declared_links = file.whole_number(0, "<NUMBER OF LINKS>", kMaxLinks);
        } else if (file.take_tag("numberofnodes")) {
            declared_nodes = file.whole_number(0, "<NUMBER OF NODES>", kMaxNodes);
        } else if (file.take_tag("firstthrunode")) {
            first_through = file.whole_number(0, "<FIRST THRU NODE>", kMaxNodeId);
        }
    };
    file.read_rows(columns, on_metadata, [&] {
        if (network.links.size() >= static_cast<std::size_t>(kMaxLinks)) {
            file.fail("more links than the limit of " + to_text(kMaxLinks));
        }
        const Column &from = columns[0], &to = columns[1], &capacity = columns[2],
                     &time = columns[3];
        ends.push_back(file.whole_number(from.index, from.what, kMaxNodeId));
        ends.push_back(file.whole_number(to.index, to.what, kMaxNodeId));
        Link& link = network.links.emplace_back();
        link.capacity = file.number(capacity.index, capacity.what, kMinCapacity, kMaxCapacity);
        link.seconds =
            time_unit * file.number(time.index, time.what, 0, kMaxLinkSeconds / time_unit);
    });

    if (network.links.empty()) file.fail_file("no links found");
    if (declared_links && *declared_links != network.links.size()) {
        file.fail_file("<NUMBER OF LINKS> is " + std::to_string(*declared_links) +
                       ", but the file has " + std::to_string(network.links.size()));
    }
    replace_placeholder_capacities(path, columns, network.links);
    network.nodes = make_nodes(ends, first_through);
    if (declared_nodes && *declared_nodes < network.nodes.size()) {
        file.fail_file("<NUMBER OF NODES> is " + std::to_string(*declared_nodes) +
                       ", but the links join " + std::to_string(network.nodes.size()));
    }
    for (std::size_t index = 0; index < network.links.size(); ++index) {
        network.links[index].from = *find_node(network, ends[2 * index]);
        network.links[index].to = *find_node(network, ends[2 * index + 1]);
    }
    // The order of the rows must not decide ties between routes.
    std::sort(network.links.begin(), network.links.end(), [](const Link& a, const Link& b) {
        return std::tie(a.from, a.to, a.seconds, a.capacity) <
               std::tie(b.from, b.to, b.seconds, b.capacity);
    });
    return network;
}

void read_coordinates(const std::string& path, Network& network) {
    TntpFile file(path);
    std::vector<Column> columns = {{"the node", 0, {"node", "nodeid", "id"}},
                                   {"x", 1, {"x", "xcoord", "lon", "longitude"}},
                                   {"y", 2, {"y", "ycoord", "lat", "latitude"}}};
    std::vector<bool> placed(network.nodes.size());
    file.read_rows(
        columns, [] {},
        [&] {
            const std::int64_t id = file.whole_number(columns[0].index, "the node", kMaxNodeId);
            const double x = file.number(columns[1].index, "x", -kMaxCoordinate, kMaxCoordinate);
            const double y = file.number(columns[2].index, "y", -kMaxCoordinate, kMaxCoordinate);
            const std::optional<NodeIndex> index = find_node(network, id);
            if (!index) return;
            Node& node = network.nodes[*index];
            if (placed[*index] && (node.x != x || node.y != y)) {
                file.fail("node " + std::to_string(id) + " already has other coordinates");
            }
            placed[*index] = true;
            node.x = x;
            node.y = y;
        });
    const auto missing = std::find(placed.begin(), placed.end(), false);
    if (missing != placed.end()) {
        file.fail_file("node " + std::to_string(network.nodes[missing - placed.begin()].id) +
                       " has no coordinates");
    }
}

// Blocks of "Origin N", each followed by pairs of "destination : flow;".
void read_flows(const std::string& path, Network& network) {
    TntpFile file(path);
    const auto zone = [&](std::int64_t id) {
        const std::optional<NodeIndex> index = find_node(network, id);
        if (!index) file.fail("zone " + std::to_string(id) + " has trips, but no link touches it");
        return *index;
    };
    std::optional<std::int64_t> origin;
    std::optional<double> declared;
    double total = 0, tolerance = 0.501;

    while (file.next_line()) {
        if (file.is_metadata() && file.take_tag("totalodflow")) {
            declared = file.number(0, "<TOTAL OD FLOW>", 0, kMaxTrips);
            // Some tables round their total to six digits, as in 1.36148e+006.
            if (file.values()[0].find_first_of("eE") != std::string_view::npos)
                tolerance += *declared * 5e-6;
            continue;
        }
        if (file.is_metadata() || file.is_comment()) continue;
        const std::vector<std::string_view>& values = file.values();
        std::size_t column = 0;
        if (plain_name(values[0]) == "origin" &&
            (origin || (values.size() > 1 && to_number(values[1])))) {
            origin = file.whole_number(1, "the origin", kMaxNodeId);
            column = 2;
        } else if (!origin) {
            if (values.size() < 2 || !to_number(values[0]) || !to_number(values[1]))
                continue;  // a title
            file.fail("expected 'Origin' above " + in_quotes(file.line()));
        }
        for (; column < values.size(); column += 2) {
            const std::int64_t destination =
                file.whole_number(column, "the destination", kMaxNodeId);
            const double trips = file.number(column + 1, "the flow", 0, kMaxTrips);
            total += trips;
            if (total > kMaxTrips) file.fail("more trips than the limit of " + to_text(kMaxTrips));
            if (trips > 0) network.flows.push_back({zone(*origin), zone(destination), trips});
        }
    }

    if (!origin) file.fail_file("no 'Origin' line found");
    if (declared && std::abs(total - *declared) > tolerance) {
        file.fail_file("<TOTAL OD FLOW> is " + to_text(*declared) + ", but the flows add up to " +
                       to_text(total));
    }
    const auto before = [](const Flow& a, const Flow& b) {
        return std::tie(a.origin, a.destination, a.trips) <
               std::tie(b.origin, b.destination, b.trips);
    };
    if (!std::is_sorted(network.flows.begin(), network.flows.end(), before)) {
        std::sort(network.flows.begin(), network.flows.end(), before);
    }
}

}  // namespace

Network read_tntp(const TntpFiles& files) {
    Network network = read_links(files.net, files.time_unit);
    if (!files.node.empty()) read_coordinates(files.node, network);
    read_flows(files.trips, network);
    return network;
}

}  // namespace traffic
