// Writes the melt's start for LAMMPS, so that both can run from the same atoms.
#pragma once

#include <fstream>
#include <stdexcept>
#include <string>

#include "melt.h"

namespace melt {

inline void write_lammps_data(const std::string& path, const Crystal& crystal, double box) {
    std::ofstream file(path);
    file.precision(17);
    file << "Lennard-Jones melt\n\n" << crystal.ids.size() << " atoms\n1 atom types\n\n";
    for (const char axis : {'x', 'y', 'z'})
        file << "0 " << box << ' ' << axis << "lo " << axis << "hi\n";
    file << "\nMasses\n\n1 1\n\nAtoms\n\n";
    for (size_t atom = 0; atom < crystal.ids.size(); ++atom) {
        const auto& [x, y, z] = crystal.positions[atom];
        file << crystal.ids[atom] << " 1 " << x << ' ' << y << ' ' << z << '\n';
    }
    file << "\nVelocities\n\n";
    const auto& [vx, vy, vz] = crystal.velocity;
    for (size_t atom = 0; atom < crystal.ids.size(); ++atom) {
        file << crystal.ids[atom] << ' ' << vx[atom] << ' ' << vy[atom] << ' ' << vz[atom] << '\n';
    }
    if (!file.flush()) throw std::runtime_error("cannot write " + path);
}

}  // namespace melt
