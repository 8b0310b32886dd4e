//! The input tables: read and checked once, and shared by every run.

use super::{CivilState, Demography, Gender, Person, WorkState};
use crate::{
    population::{
        IdColumns, Size, Survey, SurveyFiles,
        lookup::{Groups, Key, Layout, Lookup, LookupError, Outside},
        regression::{Binary, Coefficients, Linear},
    },
    prelude::*,
    table::{ReadError, Source},
};

pub const IDS: IdColumns = IdColumns {
    id: "id",
    household: Some("hh_id"),
    partner: Some("partner_id"),
    mother: Some("mother_id"),
};

pub struct Inputs {
    pub survey: Survey<Person>,
    pub rates: Rates,
    marriage: Coefficients,
    divorce: Coefficients,
    work: Groups<(Gender, WorkState), Coefficients>,
}

/// Probabilities and target shares, by age and mostly by year.
#[derive(Resource, Clone)]
pub struct Rates {
    pub female_death: Lookup<u8, i32>,
    pub male_death: Lookup<u8, i32>,
    pub birth: Lookup<u8, i32>,
    pub marriage: Lookup<(u8, Gender), CivilState>,
    pub divorce: Lookup<u8, i32>,
    pub work: Lookup<(u8, Gender), i32>,
}

/// One run's equations.
#[derive(Resource)]
pub struct Equations {
    pub marriage: Linear<9>,
    pub divorce: Binary<6>,
    /// By age, and then by whether married. So few cases are best worked out once.
    pub work: Groups<(Gender, WorkState), [[f64; 2]; 256]>,
}

impl Inputs {
    pub fn load(model: &Demography, setup: &mut Setup) -> Result<Self> {
        let mut find = |name| Source::find(&model.data, name).inspect(|it| setup.input(it.path()));
        let band = Key::band("age_from", "age_to");
        let by_age = Layout::by([Key::column("age")]).probabilities();
        let by_band_and_sex = Layout::by([band.clone(), Key::column("gender")]).probabilities();
        // A woman who is older than the last band does not divorce.
        let by_band = Layout::by([band.outside(Outside::Value(0.0))]).probabilities();
        let rates = Rates {
            female_death: by_age.load(&find("p_death_f")?)?,
            male_death: by_age.load(&find("p_death_m")?)?,
            birth: by_age.load(&find("p_birth")?)?,
            marriage: by_band_and_sex.load(&find("p_marriage")?)?,
            divorce: by_band.load(&find("p_divorce")?)?,
            work: by_band_and_sex.load(&find("p_inwork")?)?,
        };
        let marriage = Coefficients::read(&find("reg_marriage")?)?;
        let divorce = Coefficients::read(&find("reg_divorce")?)?;
        let work = Coefficients::by_group(&find("reg_inwork")?, &["gender", "workState"], Ok)?;

        let files = match &model.start_from {
            None => SurveyFiles::new(find("persons")?.may_lack("education"), IDS).households(
                find("households")?,
                "id",
                None,
            ),
            Some(panel) => {
                setup.input(panel);
                SurveyFiles::new(Source::file(&**panel), IDS).at(model.years.first - 1)
            }
        };
        let survey = files.leave_out_broken_couples().read()?;
        if survey.left_out() > 0 {
            setup.note(format_args!(
                "{} people are left out, because their partner does not name them back or lives \
                 in another household; {} remain",
                survey.left_out(),
                survey.people()
            ));
        }
        Ok(Self {
            survey,
            rates,
            marriage,
            divorce,
            work,
        })
    }

    /// Refuses parameters that do not suit these tables.
    pub fn check(&self, model: &Demography) -> Result {
        let size = Size::Times(model.scale);
        (self.survey.check(size)).map_err(|error| error.within(["scale"]))?;
        let rates = &self.rates;
        for year in model.years.first..=model.years.last {
            let lacking = |error: LookupError| {
                let (key, other_way) = match year == model.years.first {
                    true => ("first", "begin in a year that the tables have".to_owned()),
                    false => ("last", format!("end by {}", year - 1)),
                };
                let remedy = format!("add a column for each year, or {other_way}");
                Invalid::new(["years", key], error.cause(), remedy)
            };
            for table in [
                &rates.female_death,
                &rates.male_death,
                &rates.birth,
                &rates.divorce,
            ] {
                table.column(year).map_err(lacking)?;
            }
            rates.work.column(year).map_err(lacking)?;
        }
        self.equations(None)?;
        let mut can_draw = self.marriage.has_covariance() || self.divorce.has_covariance();
        for gender in [Gender::Female, Gender::Male] {
            for work in [WorkState::Employed, WorkState::NotEmployed] {
                can_draw |= self.work.get((gender, work))?.has_covariance();
            }
        }
        if model.draw_coefficients && !can_draw {
            let cause = "no regression has a covariance matrix to draw from";
            let remedy = "add a column per regressor to a sheet, or turn this off";
            return Err(Invalid::new(["draw_coefficients"], cause, remedy).into());
        }
        Ok(())
    }

    /// Binds the coefficients to the regressors that the year's steps supply. With `draw_in`,
    /// those that have a covariance matrix are first drawn from that run's streams.
    pub fn equations(&self, draw_in: Option<&Simulation>) -> Result<Equations, ReadError> {
        let stream = |name| draw_in.map(|sim| sim.stream(name));
        let drawn = |sheet: &Coefficients, stream: &mut Option<Stream>| match stream {
            Some(stream) if sheet.has_covariance() => sheet.draw(stream),
            _ => Ok(sheet.clone()),
        };
        let mut work_stream = stream("coefficients.work");
        Ok(Equations {
            marriage: drawn(&self.marriage, &mut stream("coefficients.marriage"))?.linear([
                "potentialPartnerAge",
                "potentialPartnerAgeSq",
                "potentialPartnerAgeCub",
                "potentialAgeDiff",
                "potentialAgeDiffSq",
                "potentialAgeDiffCub",
                "notInWorkAndPotentialPartnerInWork",
                "inWorkAndPotentialPartnerNotInWork",
                "inWorkAndPotentialPartnerInWork",
            ])?,
            divorce: drawn(&self.divorce, &mut stream("coefficients.divorce"))?.logit([
                "divorceIntercept",
                "nChildren",
                "durationInCouple",
                "ageDiff",
                "ageDiffSq",
                "bothWork",
            ])?,
            work: self.work.try_map(|sheet| {
                let regressors = ["workIntercept", "age", "ageSq", "ageCub", "isMarried"];
                let logit = drawn(sheet, &mut work_stream)?.logit(regressors)?;
                Ok::<_, ReadError>(std::array::from_fn(|age| {
                    let age = age as f64;
                    let row = |married| [1.0, age, age * age, age * age * age, married];
                    [0.0, 1.0].map(|married| logit.probability(&row(married)))
                }))
            })?,
        })
    }
}
