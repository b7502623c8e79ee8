// The targets of claims.
#ifndef WORLDGATE_CLAIMS_HPP
#define WORLDGATE_CLAIMS_HPP

#include "error.hpp"

namespace worldgate {

// Gives the target that is the entity with this id. It learns who has won it, and the winner gets
// its shared fields. The capacity is the most winners that it may have if this claim is one of
// them.
inline wg_target of_entity(uint64_t id, uint32_t capacity = 1) noexcept {
    return {id, WG_TARGET_ENTITY, capacity};
}

// Gives a target that is any number which the model gives a meaning to. It is free again in each
// pass.
inline wg_target of_key(uint64_t key, uint32_t capacity = 1) noexcept {
    return {key, WG_TARGET_KEY, capacity};
}

}  // namespace worldgate

#endif
