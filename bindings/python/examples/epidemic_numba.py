"""The same epidemic, compiled. It runs on all cores, and gives the same bits."""

import epidemic as model
import numba
from epidemic import INFECTED, RECOVERED, SUSCEPTIBLE
from worldgate import Ball, Cell


@numba.njit
def live(cell: Cell) -> None:
    today, health, days_ill = cell.tick, cell["health"], cell["days_ill"]
    (x, y), age, home_until = cell.position, cell["age"], cell["home_until"]
    their_ids, their_health = cell.ghosts.ids, cell.ghosts["health"]
    luck, mail = cell.random_columns(6), cell.messages()
    for row, day in zip(mail.rows, mail.contents):
        home_until[row] = max(home_until[row], day)

    for row in range(len(cell)):
        catch, alarm, birth, death, step_x, step_y = luck[:, row]
        out = home_until[row] <= today
        if health[row] == INFECTED:
            days_ill[row] += 1
            if days_ill[row] == model.FOUND_AFTER:
                for slot in cell.neighbours(row):
                    cell.send(row, their_ids[slot], today + model.QUARANTINE)
                if alarm < model.ALARM_CHANCE:
                    district = Ball(cell.positions(row), model.DISTRICT)
                    cell.send(row, district, today + model.CURFEW)
            if days_ill[row] == model.ILL_FOR:
                health[row] = RECOVERED
        elif health[row] == SUSCEPTIBLE and out:
            exposure = 0
            for slot in cell.neighbours(row):
                exposure += their_health[slot] == INFECTED
            if catch < model.CONTAGION * exposure:
                health[row] = INFECTED

        x[row] += out * (step_x - 0.5)
        y[row] += out * (step_y - 0.5)
        age[row] += 1
        if birth < model.BIRTH_RATE:
            cell.spawn(row, cell.positions(row), home_until=today + model.QUARANTINE)
        if death < model.DEATH_RATE * (1 + (age[row] > model.OLD)):
            cell.remove(row)
    for kind in SUSCEPTIBLE, INFECTED, RECOVERED:
        cell.add_to_total(kind, health == kind)


if __name__ == "__main__":
    model.main(live)
