"""What each built-in data set holds, and who published its counts."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Entry:
    description: str
    citation: str
    structural_zeros: Callable[..., bool] | None = None


_AGRESTI_2002 = "Agresti (2002), Categorical Data Analysis, 2nd edition"

CATALOGUE = {
    "asthma": Entry(
        "Bronchial spasm in 167 children after five and seven minutes of exercise; incomplete",
        "Paulino and Pereira (1992), Communications in Statistics: Theory and Methods 21, "
        "2689-2705",
    ),
    "coffee": Entry(
        "The brand of decaffeinated coffee that 541 shoppers chose at two purchases",
        "Grover and Srinivasan (1987), Journal of Marketing Research 24, 139-153, as tabulated "
        "in Agresti, An Introduction to Categorical Data Analysis",
    ),
    "crime": Entry(
        "Whether 756 households reported a crime at two survey visits; incomplete",
        "Kadane (1985), Journal of Econometrics 29, 47-67",
    ),
    "dental_caries": Entry(
        "Caries risk of 97 people, 46 of them placed only within two adjacent grades",
        "Paulino and Pereira (1995), Biometrika 82, 439-446",
    ),
    "dysmenorrhea": Entry(
        "Pain relief of 86 patients on placebo and on two doses, in a crossover trial",
        "Kenward and Jones (1991), Statistics in Medicine 10, 1607-1619",
    ),
    "migration": Entry(
        "The region in which 55,981 U.S. residents lived in 1980 and in 1985",
        "U.S. Bureau of the Census, in Agresti (1990), Categorical Data Analysis, p. 357",
    ),
    "ms_diagnosis": Entry(
        "Two neurologists' certainty of multiple sclerosis in 218 patients from two cities",
        "Westlund and Kurland (1953), American Journal of Hygiene 57, 380-396",
    ),
    "muscatine": Entry(
        "Obesity of 4,856 schoolchildren at three surveys, by sex and age; incomplete",
        "Woolson and Clarke (1984), Journal of the Royal Statistical Society A 147, 87-99",
    ),
    "nes_three_waves": Entry(
        "Where 408 U.S. panel members stood on a seven-point political scale at three waves",
        "U.S. National Election Studies, in Bergsma, Croon and Hagenaars (2009), Marginal Models "
        "for Dependent, Clustered, and Longitudinal Categorical Data",
    ),
    "older": Entry(
        "Health, survival and treatment of 164 older people in a care study; incomplete",
        "Fuchs (1982), Journal of the American Statistical Association 77, 270-278",
    ),
    "pm_approval": Entry(
        "Whether 1,600 people approved of a prime minister in two successive polls",
        f"{_AGRESTI_2002}, p. 409",
    ),
    "premarital_sex": Entry(
        "How wrong 475 respondents thought premarital and extramarital sex",
        f"General Social Survey, in {_AGRESTI_2002}, p. 421",
    ),
    "seatbelt": Entry(
        "Belt use and injury in 81,880 police accident reports, 1,796 of them followed up",
        "Hochberg (1977), Journal of the American Statistical Association 72, 914-921",
    ),
    "slovenia2": Entry(
        "Whether 2,074 Slovenians meant to vote, and for independence, in 1990; incomplete",
        "Rubin, Stern and Vehovar (1995), Journal of the American Statistical Association 90, "
        "822-828",
    ),
    "stroke": Entry(
        "Disability of 121 stroke patients on admission and at discharge, when none was worse",
        "Bishop and Fienberg (1969), Biometrics 25, 119-128",
        structural_zeros=lambda admission, discharge: discharge > admission,
    ),
    "three_drugs": Entry(
        "Whether each of 46 patients responded to each of three drugs",
        "Grizzle, Starmer and Koch (1969), Biometrics 25, 489-504",
    ),
    "vision_women": Entry(
        "The grade of the right and the left eye of 7,477 women in British factories",
        "Stuart (1953), Biometrika 40, 105-110, and Stuart (1955), Biometrika 42, 412-416",
    ),
}
